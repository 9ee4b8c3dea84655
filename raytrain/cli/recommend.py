"""`raytrain recommend`."""

from typing import Annotated

from typer import Option

from raytrain.cli import options
from raytrain.messages import InputError, say


def recommend(
    model: options.Model,
    user: Annotated[list[str] | None, Option(metavar="U", help="A user's ID. Repeatable.")] = None,
    users: Annotated[
        list[str] | None, Option(metavar="FILE", help="A file with a user column. Repeatable.")
    ] = None,
    evaluate: Annotated[
        int | None, Option(metavar="N", help="Give hit rate and NDCG for N test users, beside popularity's.")
    ] = None,
    top: Annotated[int, Option(metavar="N", help="Items for each user.")] = 10,
    out: options.TableOut = None,
    overwrite: options.Overwrite = False,
    reviews: options.Reviews = None,
    encoding: options.Encoding = None,
    column: options.Columns = None,
    skip_bad_rows: options.SkipBadReviews = False,
    model_class: options.ModelClass = None,
) -> None:
    """List the items that suit a user best, of those that they have not reviewed."""
    if sum(given is not None for given in (user, users, evaluate)) != 1:
        raise InputError("Give one of --user, --users and --evaluate.")
    target = options.table_file(out, overwrite)

    from raytrain.cli.loading import model_with_reviews
    from raytrain.data.reading.readers import map_ids
    from raytrain.data.sources.resolve import data_files
    from raytrain.inference.tables import TableWriter
    from raytrain.settings import ReadOptions

    reading = ReadOptions(**options.reading(encoding, column))
    saved = model_with_reviews(model, model_class, reviews, reading, skip_bad_rows)
    if evaluate is not None:
        TableWriter(target).write(saved.ranking_quality(evaluate, top))
        return
    if users:
        user = [name for part in map_ids(data_files(*users), reading, ("user",)) for name in part.user]
    found = saved.recommend(dict.fromkeys(user or []), top)
    if strangers := found[found.fallback].user.nunique():
        say(f"The model knows nothing of {strangers:,} of these users. Their rows are marked as a fallback.")
    TableWriter(target).write(found)
