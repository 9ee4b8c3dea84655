"""What a report is made of, in any format. Every string here is plain text, which each format escapes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

Tone = Literal["good", "bad", "quiet"]


class Gap(NamedTuple):
    """A paired difference in test MSE. It has no interval when one user has all the test rows."""

    mean: float
    low: float | None
    high: float | None

    @property
    def tone(self) -> Tone:
        if self.low is None or self.high is None or self.low <= 0 <= self.high:
            return "quiet"
        return "good" if self.mean < 0 else "bad"

    @property
    def reach(self) -> float:
        return max(abs(end) for end in self if end is not None)

    def __str__(self) -> str:
        interval = "" if self.low is None else f" ({signed(self.low)}, {signed(self.high)})"
        return signed(self.mean) + interval


@dataclass(frozen=True)
class Cell:
    text: str = ""
    strong: bool = False
    tone: Tone | None = None
    prose: bool = False  # aligned left and wrapped, unlike a number
    bar: float | None = None  # 0 to 1, drawn behind the text
    gap: Gap | None = None  # drawn beside the text


@dataclass(frozen=True)
class Table:
    title: str
    headers: list[str]
    rows: list[list[Cell]]
    folded: bool = False  # a page shows only its title at first

    @classmethod
    def of(cls, title: str, rows: Iterable[Mapping[str, Cell | str]], folded: bool = False) -> Self:
        """From cells by header. A column with nothing in it is left out."""
        cells = [{key: c if isinstance(c, Cell) else Cell(c) for key, c in row.items()} for row in rows]
        every = dict.fromkeys(key for row in cells for key in row)
        headers = [key for key in every if any(row.get(key, Cell()).text for row in cells)]
        return cls(title, headers, [[row.get(key, Cell()) for key in headers] for row in cells], folded)

    @property
    def left(self) -> list[bool]:
        """Whether each column is aligned left."""
        return [n == 0 or any(row[n].prose for row in self.rows) for n in range(len(self.headers))]

    @property
    def reach(self) -> float:
        """The scale that its gaps are drawn on."""
        return max((cell.gap.reach for row in self.rows for cell in row if cell.gap), default=0) or 1


@dataclass(frozen=True)
class Plot:
    x_label: str
    y_label: str
    lines: dict[str, dict[float, float]]  # by name: y for each x
    level: float | None = None  # the baseline's y, where x makes no difference to it
    ticks: dict[float, str] | None = None  # without these, x is a count


@dataclass(frozen=True)
class Figure:
    """Plots that share a legend."""

    title: str
    plots: list[Plot]
    numbers: Table | None = None

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for plot in self.plots for name in plot.lines))


@dataclass(frozen=True)
class Section:
    title: str
    notes: list[str]  # how to read it
    tables: list[Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    title: str
    summary: str
    warnings: list[str]
    sections: list[Section]


def error(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def signed(value: float | None, form: str = ".4f") -> str:
    return "" if value is None else f"{value:+{form}}".replace("-", "\N{MINUS SIGN}")


def difference(gap: Gap | None) -> Cell:
    return Cell(str(gap), tone=gap.tone, gap=gap) if gap else Cell()


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 3600:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 60 else f"{seconds:.2f} s"
