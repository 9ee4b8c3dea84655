"""What a model reads for each row, put together the slow and obvious way."""

from typing import NamedTuple

import torch

from raytrain.data.corpus import Corpus, Rows


class Inputs(NamedTuple):
    ids: torch.Tensor  # [2, batch] rows of the ID table, 0 for anyone not in training
    reviews: torch.Tensor  # [2, batch, reviews, words] tokens, 0 for padding
    corpus: Corpus
    rows: Rows


def history(corpus, owner, hidden, max_reviews):
    """Remove the target, then take the latest reviews, each as a list of tokens."""
    text = corpus.text
    reviews = text.history[text.history_offsets[owner] : text.history_offsets[owner + 1]].tolist()
    reviews = [review for review in reviews if review != hidden][:max_reviews]
    return [text.tokens[text.token_offsets[r] : text.token_offsets[r + 1]].tolist() for r in reviews]


def padded(values, length, blank=0):
    return (values + [blank] * length)[:length]


def inputs(corpus, rows, settings):
    facts, reviews = corpus.facts, []
    for owners in (rows.user, rows.item + len(corpus.users)):
        histories = [
            history(corpus, *pair, settings.max_reviews) for pair in zip(owners, rows.review, strict=True)
        ]
        histories = [padded(found, settings.max_reviews, []) for found in histories]
        reviews.append(
            [[padded(review, facts.settings.max_words) for review in found] for found in histories]
        )
    users = [user if user <= facts.known_users else 0 for user in rows.user]
    items = [facts.known_users + item if 0 < item <= facts.known_items else 0 for item in rows.item]
    return Inputs(torch.tensor([users, items]).long(), torch.tensor(reviews), corpus, rows)
