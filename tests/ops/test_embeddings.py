import copy

import torch

from raytrain.ops.embeddings import EmbeddingTable, LazyAdam


def steps(table, optimiser, batches):
    for rows in batches:
        (table(torch.tensor(rows, device=table.weight.device)) - 1).square().sum().backward()
        optimiser.step()
        table.zero_grad()
    return table.weight.detach().cpu()


def test_rows_that_are_always_used_follow_adam_without_momentum(device):
    torch.manual_seed(0)
    ours = EmbeddingTable(4, 3, scale=1).to(device)
    theirs, batches = copy.deepcopy(ours), [[1, 2, 3, 3]] * 20
    adam = torch.optim.Adam(theirs.parameters(), 0.01, betas=(0.0, 0.999), weight_decay=0.1)
    torch.testing.assert_close(steps(ours, LazyAdam(ours, 0.01, 0.1), batches), steps(theirs, adam, batches))


def test_unused_rows_rest(device):
    table = EmbeddingTable(4, 3, scale=1).to(device)
    before = table.weight.detach().cpu().clone()
    moved = (steps(table, LazyAdam(table, 0.01, 0.1), [[1], [3], [1]]) != before).any(1)
    assert moved.tolist() == [False, True, False, True]


def test_rarely_used_rows_learn_as_fast_and_settle_where_dense_adam_does(device):
    ours = EmbeddingTable(11, 1, scale=0).to(device)
    theirs = copy.deepcopy(ours)
    lazy, dense = LazyAdam(ours, 0.002, 0.2), torch.optim.Adam(theirs.parameters(), 0.002, weight_decay=0.2)
    for passes in (20, 200):
        batches = [[row] for row in range(1, 11)] * passes
        actual, expected = steps(ours, lazy, batches)[1:].mean(), steps(theirs, dense, batches)[1:].mean()
        torch.testing.assert_close(actual, expected, rtol=0.15, atol=0)
    torch.testing.assert_close(actual, torch.tensor(0.5), rtol=0.05, atol=0)  # the ridge solution
