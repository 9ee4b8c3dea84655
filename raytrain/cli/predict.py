"""`raytrain predict`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from raytrain.cli import options
from raytrain.messages import say

if TYPE_CHECKING:
    import pandas as pd


def predict(
    model: options.Model,
    pairs: Annotated[str, Argument(help="A file, or a folder of shards, with user and item columns.")],
    out: options.TableOut = None,
    overwrite: options.Overwrite = False,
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

    from raytrain.cli.loading import model_with_reviews
    from raytrain.cli.tables import write_table
    from raytrain.data.reading.readers import read_ids

    saved = model_with_reviews(model, model_class, reviews, reading, skip_bad_rows)
    counts = Counter[str]()

    def predicted(pairs: "pd.DataFrame") -> "pd.DataFrame":
        found = saved.predict(pairs)
        counts.update(rows=len(found), user=found.unseen_user.sum(), item=found.unseen_item.sum())
        return found

    write_table(map(predicted, read_ids(files, reading, ("user", "item"))), target)
    if counts["user"] or counts["item"]:
        say(
            "{rows:,} rows: {user:,} with an unseen user and {item:,} with an unseen item.".format_map(counts)
        )
