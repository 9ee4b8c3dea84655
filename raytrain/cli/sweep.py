"""`raytrain sweep`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from raytrain.cli import options
from raytrain.messages import NoResultError, counted, say
from raytrain.models import MODELS


def sweep(
    config: Annotated[
        str | None, Option(metavar="NAME|FILE", help="A config of tune_spaces/, or your own.")
    ] = None,
    data: Annotated[list[str] | None, Option(metavar="D", help=f"{options.DATA_HELP} Repeatable.")] = None,
    model: Annotated[
        list[str] | None,
        Option(metavar="M", autocompletion=options.model_names, help=f"{', '.join(MODELS)}. Repeatable."),
    ] = None,
    trials: Annotated[int | None, Option(metavar="N", help="Trials for each study.  [default: 20]")] = None,
    repeats: Annotated[
        int | None, Option(metavar="N", help="Retrain each study's winner with N more seeds.")
    ] = None,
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
    set_: options.Set = None,
) -> None:
    """Tune each model on each data set. With neither --config nor --data: the ten Amazon subsets."""
    from raytrain.runs.config import sweep_config

    settings = options.settings(set_, epochs=epochs, seed=seed, split=split)
    flags = {"trials": trials, "repeats": repeats, "out": out, "workers": workers, "refit": refit}
    flags |= options.reading(encoding, column, skip_bad_rows)
    checked = sweep_config(config, settings, data=data, models=model, **flags)

    from raytrain.api.sweep import run_sweep
    from raytrain.reporting.tables import REFIT_NOTE
    from raytrain.reporting.terminal import label, show_results

    again = f"The same command{', without --overwrite,' * overwrite}"
    try:
        done = run_sweep(checked, overwrite)
    except KeyboardInterrupt:
        say(f"\nInterrupted. {again} resumes the sweep.")
        raise
    results = done.results
    show_results(results)
    say(f"\nreport.html, the tables and the models are in {done.folder}")
    if results.refit.any():
        say(REFIT_NOTE)
    if failures := (done.trials.status == "failed").sum():
        say(f"{counted(failures, 'trial')} failed: see trials.csv. {again} runs failed trials again.")
    if len(failed := results[results.test_mse.isna()]):
        causes = [f"{row.dataset}/{label(row)} has no result: {row.error}" for row in failed.itertuples()]
        raise NoResultError("\n".join(causes))
    first = results[results.dataset == results.dataset[0]].sort_values("valid_mse").iloc[0]
    best = shlex.quote(str(done.folder / "models" / first.dataset / label(first)))
    pairs = checked.data[0] if Path(checked.data[0]).is_file() else "PAIRS.csv"
    if first.generated:
        say("These reviews were generated. Next, try real ones:")
        say("  raytrain sweep --data Musical_Instruments --trials 8")
    else:
        say(f"Next: raytrain predict {best} {shlex.quote(pairs)}")
