"""`raytrain predict`."""

import sys
from typing import Annotated

from typer import Argument, Option

from raytrain.cli import options


def predict(
    model: Annotated[str, Argument(help="A model folder.")],
    pairs: Annotated[str, Argument(help="A file with user and item columns.")],
    out: Annotated[str | None, Option(metavar="FILE", help="Write here, not to standard output.")] = None,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = None,
    column: options.Columns = None,
) -> None:
    """Predict the rating of each (user, item) in a file, as CSV in the same order."""
    from raytrain.settings import Reading
    from raytrain.storage import place, write

    reading = Reading(columns=options.assignments("--column", column), encoding=encoding)
    target = options.output_file(out, overwrite)

    from raytrain.data.readers import read_pairs
    from raytrain.data.sources import data_files
    from raytrain.inference.saved import load

    text = load(model).predict(read_pairs(data_files(place(pairs)), reading)).to_csv(index=False)
    if target:
        write(target, text)
    else:
        sys.stdout.write(text)
