import numpy as np
import pandas as pd

from raytrain.data import prepare as preparing
from raytrain.data.sources.generate import MOODS, generate
from raytrain.data.sources.resolve import find_source
from tests.support import corpus_of, prepared, reviews


def test_a_corpus_is_cached_by_content_and_settings(tmp_path, monkeypatch):
    built, build = [], preparing.build_corpus
    monkeypatch.setattr(
        preparing, "build_corpus", lambda name, *rest: built.append(name) or build(name, *rest)
    )
    frame = reviews(seed=5)
    for name, rows in {"first": frame, "copy": frame, "other": frame[1:]}.items():
        rows.to_parquet(tmp_path / f"{name}.parquet")
        corpus = prepared(tmp_path / f"{name}.parquet")
    prepared(tmp_path / "copy.parquet", max_words=5)
    assert built == ["first", "other", "copy"]
    np.testing.assert_equal(tuple(corpus.text), tuple(corpus_of(frame[1:], max_words=60).text))


def test_how_a_file_was_read_is_said_from_the_cache_too(tmp_path, capsys):
    reviews(seed=6).rename(columns={"text": "remark"}).to_csv(tmp_path / "r.csv", index=False)
    for _ in range(2):
        prepared(tmp_path / "r.csv")
        assert "Unused: remark." in capsys.readouterr().err


def test_generated_reviews_are_seeded_and_labelled():
    pd.testing.assert_frame_equal(generate(300, 1), generate(300, 1))
    assert not generate(300, 1).equals(generate(300, 2))
    assert generate(300).user.str.startswith("generated").all()
    assert find_source("generated:300").name == "generated-300-0"
    assert prepared("generated:300").metadata.generated


def test_generated_reviews_resemble_real_ones():
    frame = generate(5000)
    lengths, activity = frame.text.str.split().str.len(), frame.user.value_counts()
    assert len(frame) == 5000 == len(frame.drop_duplicates(["user", "item"]))
    assert 50 < lengths.median() < 60 < 400 < lengths.quantile(0.99)
    assert activity.max() > 5 * activity.median()
    assert frame.rating.corr(frame.text.str.count(MOODS[0].replace(" ", "|")) / lengths) < -0.4
