"""`raytrain train`."""

from typing import Annotated, Any

from typer import Option

from raytrain.cli import options
from raytrain.messages import say


def train(
    data: Annotated[
        list[str], Option(metavar="D", help=f"{options.DATA_HELP} Several are shards of one data set.")
    ],
    model: Annotated[
        list[str], Option(metavar="M", autocompletion=options.model_names, help=options.MODEL_HELP)
    ],
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    epochs: options.Epochs = None,
    workers: options.Workers = None,
    seed: options.Seed = None,
    split: options.Split = None,
    refit: options.Refit = False,
    encoding: options.Encoding = None,
    column: options.Columns = None,
    skip_bad_rows: options.SkipBadRows = False,
    scale: options.Scale = None,
    anonymous: options.Anonymous = None,
    items: options.Items = None,
    set_: options.Set = None,
) -> None:
    """Train one model with fixed settings, and save its best epoch."""
    from raytrain.runs.config import resolve

    settings = options.settings(set_, epochs=epochs, seed=seed, split=split)
    flags: dict[str, Any] = {"out": out, "workers": workers, "refit": refit, "items": items}
    flags |= options.reading(encoding, column, skip_bad_rows, scale, anonymous)
    config = resolve(None, settings, data=data, models=model, **flags)

    from raytrain.api.train import run_training
    from raytrain.reporting.tables.terminal import show_model
    from raytrain.training.evaluation import REFIT_NOTE

    show_model(saved := run_training(config, overwrite))
    say(f"\nThe model is in {saved.folder}")
    if saved.evaluation.refit:
        say(REFIT_NOTE)
