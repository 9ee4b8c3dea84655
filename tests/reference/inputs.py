"""What a model reads for each row, put together the slow and obvious way."""

from typing import NamedTuple

import torch

from raytrain.data.corpus import Corpus, Rows


class Inputs(NamedTuple):
    ids: torch.Tensor  # [2, batch] rows of the ID table, 0 for anyone not in training
    own: torch.Tensor  # [2, batch] the same, with users and items each numbered from 1
    reviews: torch.Tensor  # [2, batch, reviews, words] tokens, 0 for padding
    documents: torch.Tensor  # [2, batch, document words]
    parties: torch.Tensor  # [2, batch, reviews] ID rows of each review's other party
    corpus: Corpus
    rows: Rows


def history(corpus, owner, hidden, max_reviews):
    """Remove the target, then take the latest reviews."""
    text = corpus.text
    reviews = text.history[text.history_offsets[owner] : text.history_offsets[owner + 1]].tolist()
    return [review for review in reviews if review != hidden][:max_reviews]


def padded(values, length):
    return (values + [0] * length)[:length]


def inputs(corpus, rows, settings):
    metadata, text = corpus.metadata, corpus.text

    def id_rows(user, item):
        return (
            user if user <= metadata.known_users else 0,
            metadata.known_users + item if 0 < item <= metadata.known_items else 0,
        )

    def words(review):
        return text.tokens[text.token_offsets[review] : text.token_offsets[review + 1]].tolist()

    document_words = getattr(settings, "document_words", 1)
    written = {review: id_rows(user, item) for user, item, review, *_ in zip(*corpus.train, strict=True)} | {
        0: (0, 0)
    }
    reviews, documents, parties = [], [], []
    for side, owners in enumerate((rows.user, rows.item + len(corpus.users))):
        found = [
            history(corpus, *pair, settings.max_reviews) for pair in zip(owners, rows.review, strict=True)
        ]
        found = [padded(numbers, settings.max_reviews) for numbers in found]
        reviews.append(
            [[padded(words(n), metadata.settings.max_words) for n in numbers] for numbers in found]
        )
        documents.append(
            [padded([w for n in numbers for w in words(n)], document_words) for numbers in found]
        )
        parties.append([[written[n][1 - side] for n in numbers] for numbers in found])
    ids = torch.tensor([id_rows(*pair) for pair in zip(rows.user, rows.item, strict=True)]).T
    own = (ids - torch.tensor([[0], [metadata.known_users]])).clamp(min=0)
    return Inputs(
        ids.long(),
        own,
        torch.tensor(reviews),
        torch.tensor(documents),
        torch.tensor(parties).long(),
        corpus,
        rows,
    )
