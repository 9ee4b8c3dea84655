"""What format 1 stored must open in every later release. tests/stored/ is never made again."""

import shutil

import pandas as pd
import pytest

import raytrain
from raytrain.data.corpus import Corpus
from tests.support import ROOT

STORED = ROOT / "tests/stored/format-1"
EXPECTED = pd.read_csv(STORED / "predictions.csv")


@pytest.mark.parametrize("name", EXPECTED.model.unique())
def test_a_stored_model_predicts_what_it_did(name):
    expected = EXPECTED[EXPECTED.model == name]
    found = raytrain.load(STORED / "run/models/generated-60-0" / name).predict(expected)
    pd.testing.assert_series_equal(found.prediction, expected.prediction, atol=1e-4)


def test_a_stored_corpus_opens_whole():
    corpus = Corpus.load(STORED / "corpus")
    assert (corpus.train.size, corpus.valid.size, corpus.test.size) == (48, 6, 6)
    assert len(corpus.wording) == len(corpus.text.token_offsets) - 1 == 49


def test_a_stored_run_gives_its_report(run, tmp_path):
    code, out, _ = run("report", shutil.copytree(STORED / "run", tmp_path / "run"), "--format", "markdown")
    assert code == 0
    assert all(name in out for name in EXPECTED.model)
