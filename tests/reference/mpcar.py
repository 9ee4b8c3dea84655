"""MPCAR as its paper writes it, on padded batches. `w` holds the fast model's weights by name."""

import torch
import torch.nn.functional as F


def dense(w, name, x):
    return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]


def softmax(scores, mask):
    return scores.masked_fill(~mask, -1e9).softmax(-1) * mask


def gumbel_pointer(scores, mask, noise):
    """Equations 4 and 5. Without noise, as in evaluation, it is a plain argmax."""
    soft = softmax((scores if noise is None else scores + noise) / 0.5, mask)
    hard = F.one_hot(soft.argmax(-1), soft.shape[-1]).to(soft.dtype)
    return hard if noise is None else hard + soft - soft.detach()


def co_attention(w, reviews, noise):
    """Equations 1 to 8: each side's joined pointer outputs, and its review vectors."""
    words = F.embedding(reviews, w["words.weight"], padding_idx=0)
    word_mask = reviews > 0
    review_mask = word_mask.any(-1)
    vectors = words.sum(3) / word_mask.sum(3, keepdim=True).clamp(min=1).to(words.dtype).sqrt()

    opening, content = dense(w, "point.gate", vectors).chunk(2, -1)
    gated = torch.sigmoid(opening) * torch.tanh(content)  # 1
    user, item = F.relu(dense(w, "point.project", gated))
    both = review_mask[0][:, :, None] & review_mask[1][:, None, :]

    outputs = []
    for p in range(len(w["point.affinity"])):
        phi = (user @ w["point.affinity"][p] @ item.transpose(1, 2)).masked_fill(~both, -torch.inf)  # 2
        maxima = torch.stack([phi.max(2).values, phi.max(1).values]).nan_to_num(neginf=0)
        pointer = gumbel_pointer(maxima, review_mask, None if noise is None else noise[:, :, p])
        chosen = torch.einsum("sbr,sbrld->sbld", pointer, words)  # 3
        mask = torch.einsum("sbr,sbrl->sbl", pointer.detach(), word_mask.to(words.dtype)) > 0.5

        features = F.relu(dense(w, "attend.project", chosen)) * mask[..., None]
        theta = features[0] @ w["attend.affinity"][p] @ features[1].transpose(1, 2)  # 6
        lengths = mask.sum(2, keepdim=True).clamp(min=1)
        means = torch.stack([theta.sum(2) / lengths[1], theta.sum(1) / lengths[0]])
        outputs.append((softmax(means, mask)[..., None] * chosen).sum(2))  # 7
    return torch.cat(outputs, -1), vectors  # 8


def factorisation_machine(w, f, name="machine"):
    """Equation 12."""
    pairs = (w[f"{name}.factors"] @ w[f"{name}.factors"].T).triu(1)
    return dense(w, f"{name}.linear", f)[:, 0] + ((f @ pairs) * f).sum(1)


def mpcar(w, inputs, noise, settings):
    reviews, _ = co_attention(w, inputs.reviews, noise)
    ids = w["ids.table.weight"][inputs.ids]
    gate = 1 - torch.sigmoid(dense(w, "fuse.project", reviews) * ids)  # 9
    user, item = torch.cat([gate, reviews, ids], -1)  # 10
    return factorisation_machine(w, torch.cat([user, item], -1))  # 11


def mpcar_without_gate(w, inputs, noise, settings):
    user, item = torch.cat([co_attention(w, inputs.reviews, noise)[0], w["ids.table.weight"][inputs.ids]], -1)
    return factorisation_machine(w, torch.cat([user, item], -1))


def mpcn(w, inputs, noise, settings):
    pointed, vectors = co_attention(w, inputs.reviews, noise)
    user, item = F.relu(dense(w, "dense", torch.cat([pointed, vectors.sum(2) / settings.max_reviews], -1)))
    return factorisation_machine(w, torch.cat([user, item], -1))
