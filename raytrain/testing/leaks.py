"""No model may see its answer: neither a test row's, nor a training row's own."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from raytrain.data.building.tokens import first_words, place_tokens
from raytrain.data.corpus import Corpus, Rows
from raytrain.data.index import CorpusIndex
from raytrain.models.base import RankingModel, RatingModel
from raytrain.tasks import RATING
from raytrain.testing.candidate import Candidate, corpus_of, outputs, reviews, scrambled
from raytrain.training.checkpoints import serialise


def it_ignores_the_test_rows(candidate: Candidate) -> None:
    change = change_from_rewriting_test_rows(candidate)
    assert change == 0, f"Rewriting the test rows changed an answer by {change:.3g}."


def a_training_row_never_sees_itself(candidate: Candidate) -> None:
    change = change_from_rewriting_own_rows(candidate)
    assert change < 1e-4, f"Rewriting a training row changed its own output by {change:.3g}."


def change_from_rewriting_test_rows(candidate: Candidate) -> float:
    frame = reviews()
    rewritten, test = frame.copy(), frame.split == "test"
    rewritten.loc[test, "text"] = [f"new words {'again ' * (n % 9)}" for n in range(test.sum())]
    rewritten.loc[test, "rating"] = 11 - 2 * frame.rating[test]
    before, after = corpus_of(frame), corpus_of(rewritten)
    if candidate.spec().task is not RATING:  # there the item is the answer
        after = replace(
            after, test=after.test._replace(item=np.full_like(after.test.item, 1), time=after.test.time / 2)
        )
    return np.abs(np.subtract(*(outputs(candidate.predictor(c), frame) for c in (before, after)))).max()


def change_from_rewriting_own_rows(candidate: Candidate) -> float:
    """With the weights and the fitted constants held, in training mode and in evaluation mode."""
    frame, spec = reviews(), candidate.spec()
    if spec.solved and spec.task is not RATING:  # it has no training rows to answer
        return 0
    original = corpus_of(frame)
    weights = serialise(scrambled(spec.build(original)).state_dict())

    def output(corpus: Corpus, rows: Rows, training: bool) -> np.ndarray:
        model = spec.restore(corpus, weights).train(training)
        torch.manual_seed(0)
        with torch.no_grad():
            if isinstance(model, RatingModel):
                return model(model.batch(rows)).numpy()
            assert isinstance(model, RankingModel)
            train = corpus.train
            others = train.take((train.user == rows.user) & (train.item != rows.item))
            item_BC, score_BC = model.training_scores(rows, corpus.interactions(others)[rows.user])
            return np.bincount(item_BC[0], score_BC[0], len(corpus.items))[1:]

    # The latest rows, whose slot in a full history goes to an older review, and some others.
    latest, changes = frame[frame.split == "train"].sort_values("time").index[::-1], []
    for row, text in zip(
        [*latest[:3], *latest[100:103]], ["superb", "awful junk " * 20, None] * 2, strict=True
    ):
        pair = frame["user"].loc[[row]], frame["item"].loc[[row]]
        own = CorpusIndex(original).rows(*pair)
        rewritten = CorpusIndex(corpus := _rewritten(frame, row, text, original)).rows(*pair)
        if spec.task is not RATING:
            corpus, rewritten = _with_another_choice(corpus, rewritten)
        changes += [output(corpus, rewritten, mode) - output(original, own, mode) for mode in (True, False)]
    return np.abs(changes).max()


def _rewritten(frame: pd.DataFrame, row: int, text: str | None, original: Corpus) -> Corpus:
    """With another text and rating in one row, but the original's vocabulary and constants."""
    frame = frame.copy()
    frame.loc[row, ["text", "rating"]] = [text, frame.rating[row] % 5 + 1]
    corpus = corpus_of(frame)
    assert corpus.text is not None
    assert corpus.raw_text is not None
    words = first_words(pa.array(corpus.raw_text, pa.string()), corpus.metadata.settings.max_words)
    offsets = words.offsets.to_numpy()
    place_tokens(words, original.words, offsets[:-1], tokens := np.zeros(offsets[-1], np.uint16))
    text_arrays = corpus.text._replace(tokens=tokens, token_offsets=offsets)
    return replace(corpus, metadata=original.metadata, words=original.words, text=text_arrays)


def _with_another_choice(corpus: Corpus, row: Rows) -> tuple[Corpus, Rows]:
    """In ranking the item is the answer, and the time would give it away."""
    train = corpus.train
    own = (train.user == row.user) & (train.item == row.item)
    other = np.setdiff1d(train.item, train.item[train.user == row.user])[:1]
    train = train._replace(
        item=np.where(own, other, train.item), time=np.where(own, np.nanmin(train.time), train.time)
    )
    return replace(corpus, train=train), row._replace(item=other)
