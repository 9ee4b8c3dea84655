"""A split that the user made, in files or in a column, is the split."""

import pandas as pd
import pytest

from raytrain import InputError
from raytrain.data.prepare import Preparer
from raytrain.data.sources.resolve import find_source
from raytrain.settings import CorpusSettings, ReadOptions
from tests.support import reviews

FRAME = reviews(100).drop(columns="split")
PARTS = FRAME[:50], FRAME[50:70], FRAME[70:]


def sizes(folder, names, parts=PARTS, **reading):
    for name, part in zip(names, parts, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        part.to_csv(folder / name, index=False)
    corpus = Preparer(ReadOptions(**reading)).prepare(find_source(str(folder)), CorpusSettings())
    return corpus.train.size, corpus.valid.size, corpus.test.size


@pytest.mark.parametrize("folder", ["shop", "test/my_train"])
@pytest.mark.parametrize(
    "pattern", ["{}.csv", "Toys.{}.csv", "data/{}-00000-of-00001.csv", "split={}/part-0.csv"]
)
def test_files_give_the_split(pattern, folder, tmp_path, capsys):
    assert sizes(tmp_path / folder, map(pattern.format, ["train", "validation", "test"])) == (50, 20, 30)
    assert "own split is used: 50 train, 20 valid, 30 test" in capsys.readouterr().err


def test_the_same_files_under_each_others_names_are_another_data_set(tmp_path):
    assert sizes(tmp_path, ["train.csv", "dev.csv", "test.csv"]) == (50, 20, 30)
    assert sizes(tmp_path, ["train.csv", "test.csv", "dev.csv"]) == (50, 30, 20)


@pytest.mark.parametrize("valid", ["val", "Dev", "validation"])
def test_a_column_may_call_validation_by_other_names(valid, tmp_path):
    frame = pd.concat(part.assign(split=s) for part, s in zip(PARTS, ["train", valid, "test"], strict=True))
    assert sizes(tmp_path, ["all.csv"], [frame]) == (50, 20, 30)


def test_without_validation_rows_they_are_taken_from_training(tmp_path):
    assert sizes(tmp_path, ["train.csv", "test.csv"], [FRAME[:70], FRAME[70:]]) == (63, 7, 30)


def test_a_test_file_beside_one_of_no_split_is_refused_until_they_are_joined(tmp_path):
    names = ["more.csv", "other.csv", "test.csv"]
    with pytest.raises(InputError, match=r"test\.csv seems to be held out.*--column split="):
        sizes(tmp_path, names)
    assert sizes(tmp_path, names, columns={"split": ""}) == (80, 10, 10)


def test_shards_that_merely_have_such_a_word_in_their_names_are_joined(tmp_path):
    assert sizes(tmp_path, ["toys.csv", "test_kits.csv", "books.csv"]) == (80, 10, 10)
