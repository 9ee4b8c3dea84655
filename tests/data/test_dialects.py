"""Tables that Python's csv module wrote come back whole, and a damaged row costs only itself."""

import csv
import io
import random
import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from raytrain.data.reading.readers import read_reviews
from raytrain.settings import ReadOptions

HEADER = ["user", "item", "text", "rating"]
ESCAPED = {"escapechar": "\\", "doublequote": False}
QUOTINGS = {
    "minimal": {},
    "all": {"quoting": csv.QUOTE_ALL},
    "non-numeric": {"quoting": csv.QUOTE_NONNUMERIC},
    "escaped": ESCAPED,
    "all escaped": ESCAPED | {"quoting": csv.QUOTE_ALL},
    "none": ESCAPED | {"quoting": csv.QUOTE_NONE},
}
SEEDS = 10
PIECES = ["good", "bad", " ", " ", ",", ";", "\t", "|", '"', '"', "'", "\n", "\\", "#", "é", "5"]


def written(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def read(folder, text, **reading):
    (file := folder / "r.csv").write_text(text, newline="")
    notes = []
    rows = read_reviews([file], ReadOptions(**reading), notes.append)[HEADER].to_numpy().tolist()
    return rows, sum(map(int, re.findall(r"(\d+) bad row", " ".join(notes))))


def random_rows(rng, pieces):
    texts = ("".join(rng.choices(pieces, k=rng.randint(1, 8))).strip() or "empty" for _ in range(30))
    return [[f"user {n}", f"item {n}", text, rng.randint(1, 5)] for n, text in enumerate(texts)]


@pytest.mark.parametrize("quoting", QUOTINGS)
@pytest.mark.parametrize("separator", ",;\t|")
def test_a_table_in_any_dialect_comes_back(separator, quoting, tmp_path):
    for seed in range(SEEDS):
        rng = random.Random(seed)
        rows, ending = random_rows(rng, rng.sample(PIECES, 8)), rng.choice(["\n", "\r\n"])
        text = written([HEADER, *rows], delimiter=separator, lineterminator=ending, **QUOTINGS[quoting])
        assert read(tmp_path, text) == (rows, 0), seed


@pytest.mark.parametrize("quoting", [*QUOTINGS, "plain TSV"])
def test_a_row_that_is_cut_short_is_counted_and_takes_no_other_with_it(quoting, tmp_path):
    plain = {"delimiter": "\t", "quoting": csv.QUOTE_NONE, "quotechar": None}
    for seed in range(SEEDS):
        rng = random.Random(seed)
        rows = random_rows(rng, ["good", " ", ",", '"', "it"])
        rows = [[*row[:2], row[2] + ".", row[3]] for row in rows]
        lines = written([HEADER, *rows], **QUOTINGS.get(quoting, plain)).splitlines()
        cut = rng.randrange(len(rows))
        lines[1 + cut] = lines[1 + cut][: rng.randrange(3, lines[1 + cut].rindex(".") + 1)].rstrip("\\")
        assert read(tmp_path, "\n".join(lines), skip_bad_rows=True) == (rows[:cut] + rows[cut + 1 :], 1), seed


CELLS = st.text("ab0 ,;\t\"'\n\\#é|", min_size=1, max_size=8).map(str.strip).filter(bool)
# After a line break in the first cell, the next line looks like a whole row, and may be reported as one.
USERS = CELLS.filter(lambda cell: "\n" not in cell)


@given(
    st.lists(st.tuples(USERS, CELLS, CELLS, st.integers(1, 5)).map(list), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_any_cells_come_back_from_standard_csv(tmp_path_factory, rows, separator):
    text = written([HEADER, *rows], delimiter=separator)
    # A file whose every backslash can be an escape may fit the escaped dialect too, which then wins.
    assume("\\" not in text or "\\" in re.sub(rf'\\["\\\r\n{separator}]', "", text))
    assert read(tmp_path_factory.mktemp("csv"), text) == (rows, 0)
