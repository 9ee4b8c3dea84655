"""The history statistics of mpcar-plus, from dense user-by-item matrices."""

import numpy as np

from raytrain.models.folds import deal


def biases(targets, weights, strength):
    user = np.zeros(len(targets))
    for _ in range(8):
        item = (weights * (targets - user[:, None])).sum(0) / (weights.sum(0) + strength)
        user = (weights * (targets - item)).sum(1) / (weights.sum(1) + strength)
    return user, item


def average(weights, values):
    return [*(weights @ values / (1 + weights.sum())), np.log1p(weights.sum())]


def neighbour_averages(owner, partner, rated, residual, score, traits):
    """Rows of the matrices are the owner's kind, and columns the partner's."""
    both = rated * rated[owner]
    both[owner] = 0
    sizes = rated.sum(1).clip(min=1)
    rarity = both @ (1 + rated.sum(0)) ** -0.5
    discord = (both * (residual - residual[owner]) ** 2).sum(1)
    co_occurrence = 400 * rarity**2 / (sizes * sizes[owner])
    agreement = 5 * both.sum(1) ** 2 / (np.sqrt(sizes * sizes[owner]) * (discord + 2))
    values = np.column_stack([residual[:, partner], score[:, partner] - traits[:, 0]])
    return [
        *average(10 * rarity**2 / (sizes + 3), traits),
        *average(co_occurrence * rated[:, partner], values),
        *average(agreement * rated[:, partner], values),
    ]


def describer(corpus, rows):
    """A function from a pair to what these rows say of it."""
    facts = corpus.facts
    rated, rating = np.zeros((2, len(corpus.users), len(corpus.items)))
    rated[rows.user, rows.item], rating[rows.user, rows.item] = 1, rows.rating
    score = (rating - facts.mean) / facts.spread
    knots = np.linspace(facts.lowest, facts.highest, 5)
    bands = [np.interp(rating, knots, peak) for peak in np.eye(5)]

    fits = [biases(score, rated, strength) for strength in (4, 1, 15)]
    fits += [biases(band - band[rated > 0].mean(), rated, 4) for band in bands]
    residual = (score - fits[0][0][:, None] - fits[0][1]) * rated
    common = (1 + (residual**2).sum()) / (1 + rated.sum())
    variance = [((residual**2).sum(axis) / common + 3) / (rated.sum(axis) + 3) for axis in (1, 0)]
    fits.append(biases(score, rated / np.outer(variance[0], variance[1] ** 0.5), 4))
    traits = [
        np.column_stack([fits[0][s], variance[s] ** 0.5 - 1, np.log1p(rated.sum(1 - s))]) for s in (0, 1)
    ]

    def side(s, owner, partner):
        matrices = [matrix.T if s else matrix for matrix in (rated, residual, score)]
        history, partners = matrices[0][owner], traits[1 - s]
        if not history.any():
            return [np.nan] * 25
        usual = np.average(partners, 0, matrices[0].sum(0))
        return [
            *(fit[s][owner] for fit in fits),
            *traits[s][owner, 1:],
            1 / (1 + history.sum()),
            *(history @ (partners - usual) / (history.sum() + 2)),
            *neighbour_averages(owner, partner, *matrices, traits[s]),
        ]

    return lambda user, item: side(0, user, item) + side(1, item, user)


def statistics(corpus, rows):
    """A training pair is described by the other folds, and any other pair by all the training rows."""
    train, folds = corpus.train, deal(corpus.train)
    fold_of = dict(zip(zip(train.user, train.item, strict=True), folds, strict=True))
    describe = {fold: describer(corpus, train.take(folds != fold)) for fold in {-1, *folds}}
    pairs = zip(rows.user, rows.item, strict=True)
    return np.float32([describe[fold_of.get(pair, -1)](*pair) for pair in pairs])
