"""`raytrain predict`."""

from typing import Annotated

from typer import Argument

from raytrain.cli import options


def predict(
    source: options.From,
    pairs: Annotated[str, Argument(help="A file, or a folder of shards, with user and item columns.")],
    items: options.Items = None,
    dataset: options.Dataset = None,
    out: options.TableOut = None,
    overwrite: options.Overwrite = False,
    workers: options.BlockWorkers = 1,
    reviews: options.Reviews = None,
    encoding: options.Encoding = None,
    column: options.Columns = None,
    skip_bad_rows: options.SkipBadReviews = False,
    model_class: options.ModelClass = None,
) -> None:
    """Predict the rating of each (user, item) in a file, in the file's order."""
    from raytrain.data.sources.resolve import data_files
    from raytrain.settings import ReadOptions

    reading, target = ReadOptions(**options.reading(encoding, column)), options.table_file(out, overwrite)
    files = data_files(pairs)

    from raytrain.cli.loading import loaded
    from raytrain.cli.workers import block_map
    from raytrain.inference.scoring import score_files
    from raytrain.inference.tables import TableWriter

    saved = loaded(source, model_class, dataset, reading, items, reviews, skip_bad_rows, ["rating"])
    with block_map(workers, type(saved.predictor.rating_model)) as mapping:
        score_files(saved.predictor, saved.details, files, reading, TableWriter(target), mapping)
