"""`raytrain prepare`."""

from typing import Annotated

from typer import Option

from raytrain.cli import options
from raytrain.messages import InputError


def prepare(
    data: Annotated[list[str], Option(metavar="D", help=f"{options.DATA_HELP} Repeatable.")],
    split: options.Split = None,
    encoding: options.Encoding = None,
    column: options.Columns = None,
    skip_bad_rows: options.SkipBadRows = False,
    scale: options.Scale = None,
    anonymous: options.Anonymous = None,
    set_: options.Set = None,
) -> None:
    """Download, check, split and cache data sets, and print their counts."""
    from raytrain.runs.config import resolve
    from raytrain.settings import CorpusSettings

    reading = options.reading(encoding, column, skip_bad_rows, scale, anonymous)
    config = resolve(None, options.settings(set_, split=split), data=data, **reading)

    from raytrain.data.prepare import prepare_all
    from raytrain.data.sources.resolve import find_sources
    from raytrain.reporting.tables.console import show, table

    sources, settings = find_sources(config.data), CorpusSettings.among(config.settings)
    outcomes = prepare_all([(source, settings) for source in sources], config.reading)
    counts = {
        s.name: c.counts() for s, c in zip(sources, outcomes, strict=True) if not isinstance(c, InputError)
    }
    if counts:
        rows = ([name, *(f"{n:,}" for n in count.values())] for name, count in counts.items())
        show(table(["data set", *next(iter(counts.values()))], rows, names=1))
    if faults := [str(outcome) for outcome in outcomes if isinstance(outcome, InputError)]:
        raise InputError("\n".join(faults))
