"""What a set of ratings says about a user, an item and the two together, in standard deviations.

Shapes: N ratings, B pairs, O owners (users, or items), T targets or traits, R reviews, K topics,
X statistics.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from raytrain.data.corpus import Corpus, Rows
from raytrain.models.plus.neighbours import Links, neighbour_averages
from raytrain.models.plus.rating_graph import Adjacency, Sides, ridge_biases
from raytrain.models.plus.topic_features import TopicFeatures, topic_profiles
from raytrain.ops.histories import ITEM, USER

# The ridge on each bias. Residuals are from the first.
BIASES = {"bias": 4, "bias_weak_ridge": 1, "bias_strong_ridge": 15}
BANDS = [f"band_{band}_bias" for band in range(5)]  # evenly spaced over the scale
TRAITS = ("bias", "spread", "log_count")
_OF_PARTNERS = [f"partners_{trait}" for trait in TRAITS]
_OF_NEIGHBOURS = [
    [f"neighbours_{name}" for name in (*TRAITS, "log_weight")],
    [f"co_occurrence_{name}" for name in ("residual", "leaning", "log_weight")],
    [f"agreement_{name}" for name in ("residual", "leaning", "log_weight")],
]


def of_both_sides(names: Iterable[str]) -> list[str]:
    return [f"{side}_{name}" for side in Sides._fields for name in names]


_NEIGHBOUR_NAMES = [name for names in _OF_NEIGHBOURS for name in names]
NEIGHBOUR_STATISTICS = of_both_sides(_NEIGHBOUR_NAMES)
RATING_STATISTICS = of_both_sides(
    [
        *BIASES,
        *BANDS,
        "weighted_bias",
        "spread",
        "log_count",
        "inverse_count",
        *_OF_PARTNERS,
        *_NEIGHBOUR_NAMES,
    ]
)
TOPIC_STATISTICS = of_both_sides(["topic_bias", "topic_affinity"])
STATISTICS = RATING_STATISTICS + TOPIC_STATISTICS
# Saved with the weights, which refuse to load under other names or another order.
LAYOUT = zlib.crc32(" ".join(STATISTICS).encode())


def _named(names: Iterable[str], columns: ndarray) -> dict[str, ndarray]:
    return dict(zip(names, columns.T, strict=True))


@dataclass(frozen=True)
class _Owners:
    """What is known of each user, or of each item."""

    summary: dict[str, ndarray]
    traits_OT: ndarray
    links: Links
    public_links: Links
    topics: TopicFeatures

    def of(self, owner_B: ndarray, partner_B: ndarray, partners: "_Owners") -> dict[str, ndarray]:
        columns = {name: values_O[owner_B] for name, values_O in self.summary.items()}
        paths = self.links, partners.public_links, partners.links
        averages = neighbour_averages(owner_B, partner_B, *paths, self.traits_OT)
        for names, average in zip(_OF_NEIGHBOURS, averages, strict=True):
            columns |= _named(names, average)
        rated_B = columns["log_count"] > 0
        columns = {name: np.where(rated_B, values_B, np.nan) for name, values_B in columns.items()}
        return columns | self.topics.of(owner_B, partner_B)


class Statistics:
    """Those of some of a corpus's rows. A row that is not public enters its user's history and no other."""

    def __init__(self, corpus: Corpus, rows: Rows, public_N: ndarray, topics_RK: ndarray) -> None:
        metadata, everyone_N = corpus.metadata, np.ones(rows.size)
        user_N, item_N = rows.user.astype(np.int32), rows.item.astype(np.int32)
        users = Adjacency.of(user_N, item_N, everyone_N, len(corpus.users))
        items = Adjacency.of(item_N, user_N, public_N, len(corpus.items))
        public_users = users if public_N.all() else Adjacency.of(user_N, item_N, public_N, len(corpus.users))
        graph, public = Sides(users, items), Sides(public_users, items)

        def centred(values_NT: ndarray) -> ndarray:
            return values_NT - public_N @ values_NT / max(public_N.sum(), 1)

        score_N1 = (rows.rating[:, None] - metadata.mean) / metadata.spread
        band_N1 = (rows.rating[:, None] - metadata.lowest) / (metadata.highest - metadata.lowest or 1)
        bands_NT = centred((1 - np.abs(band_N1 * (len(BANDS) - 1) - np.arange(len(BANDS)))).clip(min=0))
        strengths_T = np.array([*BIASES.values(), *[BIASES["bias"]] * len(BANDS)])
        biases = ridge_biases(
            graph, np.hstack([*[score_N1] * len(BIASES), bands_NT]), strengths_T, everyone_N
        )
        residual_N1 = score_N1 - biases.user[user_N, :1] - biases.item[item_N, :1]

        # Each owner's variance over the common one. Ratings are weighted by the inverse of it.
        squares_N1 = residual_N1**2 * (1 + public_N.sum()) / (1 + public_N @ residual_N1**2)
        variances = Sides(*(1 + side.mean(squares_N1 - 1, 3) for side in graph))
        weights_N = 1 / (variances.user[user_N, 0] * variances.item[item_N, 0] ** 0.5)
        weighted = ridge_biases(graph, score_N1, strengths_T[:1], weights_N)
        traits = Sides(*map(_traits, graph, biases, variances))
        profiles = Sides(*(topic_profiles(side, rows.review, topics_RK) for side in graph))

        def owners(own: int, other: int) -> _Owners:
            side, partners_NT = graph[own], traits[other][graph[own].partner_N]
            summary = _named([*BIASES, *BANDS], biases[own]) | _named(TRAITS, traits[own])
            summary |= {"weighted_bias": weighted[own][:, 0], "inverse_count": 1 / (1 + side.size_O)}
            summary |= _named(_OF_PARTNERS, side.mean(centred(partners_NT), 2))
            leaning_N1 = score_N1 - partners_NT[:, :1]
            links = side.links(values_NT := np.hstack([residual_N1, leaning_N1]))
            public_links = links if public[own] is side else public[own].links(values_NT)
            topics = TopicFeatures(side, public[own], leaning_N1[:, 0], profiles[own], profiles[other])
            return _Owners(summary, traits[own], links, public_links, topics)

        self.users, self.items = owners(USER, ITEM), owners(ITEM, USER)

    def of(self, user_B: ndarray, item_B: ndarray) -> ndarray:
        """[B, X], in the order of STATISTICS. A side's rating statistics are NaN if it has no ratings."""
        user_B, item_B = user_B.astype(np.int32), item_B.astype(np.int32)
        sides = Sides(self.users.of(user_B, item_B, self.items), self.items.of(item_B, user_B, self.users))
        columns = {f"{side}_{name}": x for side, own in sides._asdict().items() for name, x in own.items()}
        return np.stack([columns[name] for name in STATISTICS], dtype=np.float32).T


def _traits(side: Adjacency, biases_OT: ndarray, variance_O1: ndarray) -> ndarray:
    traits = {"bias": biases_OT[:, 0], "spread": variance_O1**0.5 - 1, "log_count": np.log1p(side.size_O)}
    return np.column_stack([traits[name] for name in TRAITS])
