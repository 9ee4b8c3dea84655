"""Tables for a terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from raytrain.messages import printable


def table(headers: Sequence[str], rows: Iterable[Sequence[Any]], names: int) -> Table:
    """The first `names` columns are aligned left and the rest right. No cell is read as markup."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, header in enumerate(headers):
        side: JustifyMethod = "left" if position < names else "right"
        grid.add_column(Text(printable(header)), justify=side, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable(str(cell))) for cell in row))
    return grid


def show(grid: Table) -> None:
    console = Console()
    (console if console.is_terminal else Console(width=400)).print(grid)
