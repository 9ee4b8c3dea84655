"""Files as people really have them give the corpus of a clean one, or a message that names the cause."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raytrain import InputError
from raytrain.data.reading.readers import read_reviews
from raytrain.settings import ReadOptions
from tests.support import corpus_of, reviews

CLEAN = (
    reviews(40)
    .drop(columns="split")
    .assign(
        user=lambda rows: rows.user.str.replace("generated-user-1", "00").replace("generated-user-2", "NA"),
        rating=lambda rows: rows.rating - np.arange(40) % 2 / 2,
        text=lambda rows: 'Très "bon", déjà; vu\nnext line ' + rows.text.str[:40],
        time=1_300_050_000 + np.arange(40)[::-1] * 86_400 * 3,
    )
)
DATES = pd.to_datetime(CLEAN.time, unit="s").dt


def csv(table=CLEAN, **options):
    return table.to_csv(index=False, **options)


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(f"./export/{name}.csv", text)
    return content.getvalue()


def workbook():
    with pd.ExcelWriter(content := io.BytesIO(), engine="openpyxl") as writer:
        CLEAN.assign(time=DATES.date).to_excel(writer, index=False, startrow=2)
        writer.sheets["Sheet1"]["A1"] = "Review export"
    return content.getvalue()


SAME = {
    "semicolons and decimal commas.csv": csv(sep=";", decimal=","),
    "bom and crlf.csv": csv(lineterminator="\r\n").encode("utf-8-sig"),
    "title.csv": "Review export\n\n" + csv(),
    "padded title and empty rows.csv": "Review export,,,,\n,,,,\n" + csv() + ",,,,\n\n",
    "headers.csv": csv(CLEAN.set_axis([" User ID", "ITEM", "Rating ", "Review Text", "Date"], axis=1)),
    "blank line.csv": csv(CLEAN[:9]) + "   \n" + csv(CLEAN[9:], header=False),
    "short years.csv": csv(CLEAN.assign(time=DATES.strftime("%m/%d/%y"))),
    "mixed units.csv": csv(CLEAN.assign(time=CLEAN.time * 1000 ** (CLEAN.index % 2))),
    "spaces.csv": csv(CLEAN.assign(user=CLEAN.user + " ")),
    "milliseconds.csv": csv(CLEAN.assign(time=CLEAN.time * 1000)),
    "iso dates.csv": csv(CLEAN.assign(time=DATES.strftime("%Y-%m-%dT%H:%M:%SZ"))),
    "day first.csv": csv(CLEAN.assign(time=DATES.strftime("%d/%m/%Y"))),
    "month first.csv": csv(CLEAN.assign(time=DATES.strftime("%m/%d/%Y"))),
    "month names.csv": csv(CLEAN.assign(time=DATES.strftime("%B %d, %Y"))),
    "entities.csv": csv(
        CLEAN.assign(text=CLEAN.text.str.replace("è", "&egrave;").str.replace("\n", "<br />"))
    ),
    "array.json": CLEAN.assign(rating=CLEAN.rating.astype(str)).to_json(orient="records", indent=2),
    "bom.jsonl": CLEAN.to_json(orient="records", lines=True, force_ascii=False).encode("utf-8-sig"),
    "shards.zip": zipped(a=csv(CLEAN[:9]), b=csv(CLEAN[9:])),
    "UPPER.CSV.GZ": gzip.compress(csv().encode()),
    "book.xlsx": workbook(),
    "packed.parquet.gz": gzip.compress(CLEAN.to_parquet()),
    "bytes.parquet": CLEAN.assign(text=CLEAN.text.str.encode("utf-8")).to_parquet(),
    "afternoon.csv": csv(CLEAN.assign(time=DATES.strftime("%-m/%-d/%Y %-I:%M:%S %p"))),
    "excel times.csv": csv(CLEAN.assign(time=DATES.strftime("%-m/%-d/%y %H:%M"))),
    "short months.csv": csv(CLEAN.assign(time=DATES.strftime("%d-%b-%y"))),
}
REFUSED = {
    "utf-16.csv": (csv().encode("utf-16"), "--encoding"),
    "utf-16 with no bom.csv": ("user,item,rating\na,b,5\n".encode("utf-16-le"), "--encoding"),
    "cut into shards.zip": (zipped(a="item,user,rating\nx,a,1\n", b="y,b,2\n"), "Give every file the header"),
    "password.zip": (zipped(a=csv()).replace(b"\x14\x00\x00\x00\x08", b"\x14\x00\x01\x00\x08"), "password"),
    "windows.csv": (csv().encode("cp1252"), "--encoding"),
    "cut.csv.gz": (gzip.compress(csv().encode())[:-30], "ended before"),
    "cut.zip": (zipped(a=csv())[:-30], "not a zip file"),
    "cut.jsonl": (CLEAN.to_json(orient="records", lines=True)[:-30], "line 4[01]"),
    "page.csv": ("<!DOCTYPE html>\n<html>Sign in</html>", "a web page"),
    "ragged.csv": (csv() + "a,b,5,one, two,1\n", "line 42: Expected Number of Columns: 5"),
    "ragged late.csv": (csv(pd.concat([CLEAN] * 600)) + "a,b,5,one, two,1\n", "line 24002"),
    "ambiguous.csv": (
        "user,item,rating,time\na,b,5,01/02/2024\nc,d,5,02/01/2024\n",
        "day or the month first",
    ),
    "long line.csv": ("user,item,rating,text\na,b,5," + "x" * 2**25, "line 2|cannot be read"),
    "two exports.csv": (csv(CLEAN.iloc[:, :3]) + csv(), "line 42"),
    "open quote.csv": (csv() + 'a,b,5,"cut off', "line 42"),
    "packed.zip": (zipped(a="0" * 2**26), "Unpack it yourself"),
    "header only.csv": ("user,item,rating\n", "0 rows leave none"),
}


def corpus(folder, name, content, **reading):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    found = corpus_of(read_reviews([folder / name], ReadOptions(**reading)))
    return [
        *found.all_rows(),
        *found.text,
        *(names.to_pylist() for names in (found.users, found.items, found.words)),
    ]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return corpus(tmp_path_factory.mktemp("clean"), "clean.parquet", CLEAN.to_parquet())


@pytest.mark.parametrize("name", SAME)
def test_it_gives_the_same_corpus(name, clean, tmp_path):
    np.testing.assert_equal(corpus(tmp_path, name, SAME[name]), clean)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_named_encoding_gives_the_same_corpus(encoding, clean, tmp_path):
    np.testing.assert_equal(corpus(tmp_path, "r.csv", csv().encode(encoding), encoding=encoding), clean)


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_with_its_cause(name, tmp_path):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        corpus(tmp_path, name, content)


def test_bad_rows_are_skipped_only_when_asked_and_are_counted(clean, tmp_path, capsys):
    content = csv() + "a,b,five,,1\n,b,5,,1\n"
    with pytest.raises(InputError, match=r"data row 41.*2 bad rows.*--skip-bad-rows"):
        corpus(tmp_path, "r.csv", content)
    np.testing.assert_equal(corpus(tmp_path, "r.csv", content + "a,b\n", skip_bad_rows=True), clean)
    assert "2 bad rows are skipped" in capsys.readouterr().err


def test_stray_quotes_in_a_plain_tsv_join_no_rows(tmp_path):
    texts = ['"great cable', "fine", 'it is 12"']
    (tmp_path / "r.tsv").write_text(
        "user\titem\trating\ttext\n" + "".join(f"a\tb\t5\t{text}\n" for text in texts)
    )
    assert read_reviews([tmp_path / "r.tsv"], ReadOptions()).text.tolist() == texts
    with (tmp_path / "r.tsv").open("a") as file:
        file.write("a\tb\t5\tone cell\ttoo many\n")
    assert read_reviews([tmp_path / "r.tsv"], ReadOptions(skip_bad_rows=True)).text.tolist() == texts


@pytest.mark.parametrize(
    ("content", "columns", "row"),
    [
        ('user,item,rating,text\na,x,1,"one\nb, y, 5, two"\n', {}, ["a", "x", 1, "one\nb, y, 5, two"]),
        ('user, item, rating\n"a", "x", 1\n', {}, ["a", "x", 1]),
        ("user,item,rating,rating\na,x,1,5\n", {"rating": 4}, ["a", "x", 5]),
    ],
    ids=["a line of text like a row", "spaces before quotes", "a repeated name"],
)
def test_a_csv_that_could_be_misread_is_not(content, columns, row, tmp_path):
    (tmp_path / "r.csv").write_text(content)
    assert read_reviews([tmp_path / "r.csv"], ReadOptions(columns=columns)).to_numpy().tolist() == [row]


CELLS = st.text("ab0 ,;\t\"'\n\\#é|", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(CELLS, CELLS, st.integers(1, 5), CELLS), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_any_cells_come_back_from_a_csv(tmp_path_factory, rows, separator):
    table = pd.DataFrame(rows, columns=["user", "item", "rating", "text"]).astype({"rating": float})
    (path := tmp_path_factory.mktemp("csv") / "r.csv").write_text(csv(table, sep=separator))
    pd.testing.assert_frame_equal(read_reviews([path], ReadOptions()), table)
