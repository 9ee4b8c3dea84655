"""Files as people really have them give the corpus of a clean one, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tarfile
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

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
        time=1_300_060_800 + np.arange(40)[::-1] * 86_400 * 3,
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


def tarred(text):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        entry = tarfile.TarInfo("./export/reviews.csv")
        entry.size = len(text.encode())
        archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


def arrow(new_writer):
    table = pa.Table.from_pandas(CLEAN)
    with new_writer(content := io.BytesIO(), table.schema) as writer:
        writer.write(table)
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
    "digits.csv": csv(CLEAN.assign(time=DATES.strftime("%Y%m%d"))),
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
    "utf-16.csv": csv(sep="\t").encode("utf-16"),
    "r.csv.bz2": bz2.compress(csv().encode()),
    "r.csv.xz": lzma.compress(csv().encode()),
    "r.csv.zst": pa.compress(csv().encode(), "zstd", asbytes=True),
    "r.tar.gz": tarred(csv()),
    "stream.arrow": arrow(pa.ipc.new_stream),
    "file.feather": arrow(pa.ipc.new_file),
    "literals.json": "".join(f"{row}\n" for row in CLEAN.to_dict("records")),
    "spark.csv": csv(doublequote=False, escapechar="\\"),
    "index.csv": CLEAN.to_csv(),
    "recbole.inter": csv(
        CLEAN.set_axis(["user_id:token", "item_id:token", "rating:float", "text", "timestamp:float"], axis=1),
        sep="\t",
    ),
    "goodreads.csv": csv(CLEAN.assign(time=DATES.strftime("%a %b %d %H:%M:%S +0000 %Y"))),
    "cut emoji.json": CLEAN.to_json(orient="records", lines=True).replace('","time', '\\ud83d","time'),
    "side tables.zip": zipped(
        ratings=csv(), movies="1,Up,2009\n", tags="userId,movieId,tag\n1,2,x\n", part=""
    ),
}
REFUSED = {
    "title alone.csv": ("user,item,rating,title,opinion\na,b,5,Fine,I like it very much\n", "text=opinion"),
    "chinese.csv": ("user,item,rating,title,正文\na,b,5,好,这个东西很好用\n", "text=正文"),
    "renamed.zip": (
        zipped(jan=csv(), feb=csv(CLEAN.rename(columns={"rating": "mark"}))),
        "feb.csv: no rating",
    ),
    "unlabelled.zip": (zipped(train=csv(), test="id,pair\n1,2\n"), "test.csv: no user.*move it out"),
    "index or user.csv": ("1,7,5,0\n2,7,4,1\n3,8,1,0\n", "may be the user or only number the rows"),
    "one column.csv": ("user~item~rating\na~b~5\n", "only one column.*Separate them"),
    "all bad.csv": ("user,item,rating\na,b,good\nc,d,bad\n", r"all 2 rows are bad\). Name the right column"),
    "shard without ratings.zip": (zipped(p1=csv(), p2=csv(CLEAN.drop(columns="rating"))), "no rating column"),
    "cut into shards.zip": (zipped(a="item,user,rating\nx,a,1\n", b="y,b,2\n"), "Give every file the header"),
    "password.zip": (zipped(a=csv()).replace(b"\x14\x00\x00\x00\x08", b"\x14\x00\x01\x00\x08"), "password"),
    "windows.csv": (csv().encode("cp1252"), "--encoding"),
    "cut.csv.gz": (gzip.compress(csv().encode())[:-30], "ended before"),
    "cut.zip": (zipped(a=csv())[:-30], "not a zip file"),
    "cut.jsonl": (CLEAN.to_json(orient="records", lines=True)[:-30], "line 4[01]"),
    "page.csv": ("<!DOCTYPE html>\n<html>Sign in</html>", "a web page"),
    "ragged.csv": (csv() + "a,b,5,one, two,1\n", "line 82: expected 5 cells, found 6"),
    "ragged late.csv": (csv(pd.concat([CLEAN] * 600)) + "a,b,5,one, two,1\n", "line 48002"),
    "ambiguous.csv": (
        "user,item,rating,time\na,b,5,01/02/2024\nc,d,5,02/01/2024\n",
        "day or the month first",
    ),
    "long line.csv": ("user,item,rating,text\na,b,5," + "x" * 2**25, "line 2|cannot be read"),
    "two exports.csv": (csv(CLEAN.iloc[:, :3]) + csv(), "line 42"),
    "open quote.csv": (csv() + 'a,b,5,"cut off', "line 82: a quote is not closed"),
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


@pytest.mark.parametrize(
    "content",
    [
        "7::x::5\n8::y::2\n9::y::1\n",
        "7 x 5\n8 y 2\n9 y 1\n",
        "userId,movieId,rating\n7,x,5\n8,y,2\n9,y,1\n",
        "0,1,2\n7,x,5\n8,y,2\n9,y,1\n",
        ",0,1,2\n0,7,x,5\n1,8,y,2\n2,9,y,1\n",
        "Unnamed: 0,0,1,2\n0,7,x,5\n1,8,y,2\n2,9,y,1\n",
        "0,7,x,5\n1,8,y,2\n2,9,y,1\n",
    ],
)
def test_ratings_alone_are_found_under_any_separator_and_beside_pandas_numbering(content, tmp_path):
    (tmp_path / "r.dat").write_text(content)
    found = read_reviews([tmp_path / "r.dat"], ReadOptions()).to_numpy().tolist()
    assert found == [["7", "x", 5], ["8", "y", 2], ["9", "y", 1]]


def test_a_shard_may_lack_an_optional_column(tmp_path):
    (tmp_path / "r.zip").write_bytes(zipped(a=csv(CLEAN[:9]), b=csv(CLEAN[9:].drop(columns="text"))))
    found = read_reviews([tmp_path / "r.zip"], ReadOptions())
    assert (len(found), found.text.count()) == (40, 9)


def snap_blocks(table):
    return "".join(
        f"product/productId: {row.item}\nreview/userId: {row.user}\nreview/score: {row.rating}\n\n"
        for row in table.itertuples()
    )


@pytest.mark.parametrize(
    "write",
    [snap_blocks, *(partial(pd.DataFrame.to_json, orient=o) for o in ("columns", "index", "split", "table"))],
)
def test_the_advice_for_a_form_that_is_not_read_converts_it(write, tmp_path):
    table = CLEAN[["user", "item", "rating"]]
    (file := tmp_path / "my reviews.json").write_text(write(table))
    with pytest.raises(InputError, match="looks like") as error:
        read_reviews([file], ReadOptions())
    command = str(error.value).partition("with: python")[2]
    subprocess.run(sys.executable + command, shell=True, check=True, cwd=tmp_path)
    pd.testing.assert_frame_equal(read_reviews([tmp_path / "reviews.jsonl"], ReadOptions()), table)
