"""`raytrain evaluate`."""

from typing import Annotated

from typer import Argument

from raytrain.cli import options


def evaluate(
    source: options.From,
    new: Annotated[list[str], Argument(metavar="NEW", help="Files of reviews that came after the model's.")],
    dataset: options.Dataset = None,
    out: options.TableOut = None,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = None,
    column: options.Columns = None,
    skip_bad_rows: options.SkipBadRows = False,
    model_class: options.ModelClass = None,
) -> None:
    """Score a model on later reviews, beside its baseline."""
    target = options.table_file(out, overwrite)

    from raytrain.cli.loading import loaded
    from raytrain.inference.tables import TableWriter
    from raytrain.settings import ReadOptions

    reading = ReadOptions(**options.reading(encoding, column, skip_bad_rows))
    TableWriter(target).write(loaded(source, model_class, dataset, reading).evaluate(new, reading))
