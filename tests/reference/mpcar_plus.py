"""mpcar-plus, plainly. `w` holds the fast model's weights and fitted constants by name."""

import torch
import torch.nn.functional as F

from tests.reference.mpcar import co_attention, dense
from tests.reference.statistics import statistics


def mpcar_plus(w, inputs, noise, settings):
    low, high, mean, spread = (w[f"standardise.{name}_X"] for name in ("low", "high", "mean", "spread"))
    x = torch.tensor(statistics(inputs.corpus, inputs.rows, w)).double()
    x = torch.where(x.isnan(), 0, (x.clamp(low, high) - mean) / spread)

    (user, item), _ = co_attention(w, inputs.reviews, noise)
    hidden = F.silu(
        dense(w, "from_statistics", x[:, :50]) + torch.cat([user, item], 1) @ w["from_text.weight"].T
    )
    correction = dense(w, "correct", hidden) * (w["trust"] if noise is None else 1)

    products = [x[:, u] * x[:, 25 + i] for u in (0, 9, 10) for i in (0, 9, 10)]
    estimate = (torch.column_stack([x, *products]) @ w["prior.weights_X"])[:, None]
    prior = (
        w["prior.logits_V"] + estimate * w["prior.slopes_V"] + estimate.relu() * w["prior.hinge_weights_V"]
    )

    levels, metadata = torch.tensor(inputs.corpus.train.rating).unique(), inputs.corpus.metadata
    stars = (prior + correction)[:, : len(levels)].softmax(1)
    return (stars @ levels - metadata.mean) / metadata.spread
