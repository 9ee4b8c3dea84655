"""What a set of ratings says about a user, an item and the two together, in standard deviations.

Shapes: N ratings, B pairs, O owners (users, or items), T targets or traits, R reviews,
K topics, X statistics.
"""

import numpy as np
from numpy import ndarray

from raytrain.data.corpus import Corpus, Rows
from raytrain.models.plus.sides import Side, ridge_biases
from raytrain.models.plus.tastes import Tastes, topic_profiles
from raytrain.ops.neighbours import neighbour_averages

STRENGTHS = (4, 1, 15)  # of the ridge on the biases; residuals are from the first
BANDS = 5  # evenly spaced over the scale

# The user's statistics come first, then the same of the item, and then both sides' tastes.
SIDE_STATISTICS = 25
RATING_STATISTICS = 2 * SIDE_STATISTICS
STATISTICS = RATING_STATISTICS + 4
# Within a side.
BIAS_COLUMNS = range(len(STRENGTHS))
TRAIT_COLUMNS = (0, 9, 10)  # bias, spread and count


class Statistics:
    """Those of some of a corpus's rows. A row that is not public enters its user's history and no other."""

    def __init__(self, corpus: Corpus, rows: Rows, public_N: ndarray, topics_RK: ndarray) -> None:
        facts, everyone_N = corpus.facts, np.ones(rows.size)
        user_N, item_N = rows.user.astype(np.int32), rows.item.astype(np.int32)
        users = Side.of(user_N, item_N, everyone_N, len(corpus.users))
        items = Side.of(item_N, user_N, public_N, len(corpus.items))
        public_users = users if public_N.all() else Side.of(user_N, item_N, public_N, len(corpus.users))
        sides = [users, items]

        def centred(values_NT: ndarray) -> ndarray:
            return values_NT - public_N @ values_NT / max(public_N.sum(), 1)

        score_N1 = (rows.rating[:, None] - facts.mean) / facts.spread
        place_N1 = (rows.rating[:, None] - facts.lowest) / (facts.highest - facts.lowest or 1) * (BANDS - 1)
        bands_NT = centred((1 - np.abs(place_N1 - np.arange(BANDS))).clip(min=0))
        targets_NT = np.hstack([*[score_N1] * len(STRENGTHS), bands_NT])
        biases = ridge_biases(sides, targets_NT, np.array(STRENGTHS + STRENGTHS[:1] * BANDS), everyone_N)
        residual_N1 = score_N1 - biases[0][user_N, :1] - biases[1][item_N, :1]

        # Each owner's variance over the common one. The steadier a rating's two parties, the more it says.
        squares_N1 = residual_N1**2 * (1 + public_N.sum()) / (1 + public_N @ residual_N1**2)
        variances = [1 + side.mean(squares_N1 - 1, 3) for side in sides]
        weights_N = 1 / (variances[0][user_N, 0] * variances[1][item_N, 0] ** 0.5)
        weighted = ridge_biases(sides, score_N1, np.array(STRENGTHS[:1]), weights_N)

        self.traits = [
            np.column_stack([bias_OT[:, 0], variance_O1**0.5 - 1, np.log1p(side.size_O)])
            for side, bias_OT, variance_O1 in zip(sides, biases, variances, strict=True)
        ]
        self.summaries, self.links, values = [], [], []
        for s, side in enumerate(sides):
            partner_NT = self.traits[1 - s][side.partner_N]
            company_OT = side.mean(centred(partner_NT), 2)
            own = [biases[s], weighted[s], self.traits[s][:, 1:], 1 / (1 + side.size_O)]
            self.summaries.append(np.column_stack([*own, company_OT]))
            values.append(np.hstack([residual_N1, score_N1 - partner_NT[:, :1]]))
            self.links.append(side.links(values[s]))
        user_paths = self.links[0] if public_users is users else public_users.links(values[0])
        self.paths = [user_paths, self.links[1]]
        leanings = [values_NT[:, 1] for values_NT in values]
        profiles = [topic_profiles(side, rows.review, topics_RK) for side in sides]
        self.tastes = Tastes(sides, [public_users, items], profiles, leanings)

    def of(self, user_B: ndarray, item_B: ndarray) -> ndarray:
        """[B, X]. A side's own statistics are NaN if it has no ratings."""
        pair, columns = (user_B.astype(np.int32), item_B.astype(np.int32)), []
        for s, other in ((0, 1), (1, 0)):
            graph = self.links[s], self.paths[other], self.links[other]
            averages = neighbour_averages(pair[s], pair[other], *graph, self.traits[s])
            rated_B1 = self.traits[s][pair[s], -1:] > 0
            columns.append(np.where(rated_B1, np.hstack([self.summaries[s][pair[s]], averages]), np.nan))
        return np.hstack([*columns, self.tastes.of(pair)], dtype=np.float32)
