"""A convolution over words, followed by its maximum over time.

A filter's response is a sum of look-ups in tables made once for the batch's words, and only the winning
window has a gradient. So the winners are found without autograd, and only they are computed again with it.

Shapes: U texts, L words a text, W words of the batch, D word features, F filters, K filter width.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raytrain import ops
from raytrain.ops import kernels
from raytrain.ops.words import Words, look_up


def window_maxima(
    conv: nn.Conv1d, words_WD: Tensor, tokens_UL: Tensor, gates_UL: Tensor | None = None
) -> Tensor:
    """Each filter's highest response [U, F], over the windows that begin on a word; zero for an empty text.

    `gates_UL` scale the word in each place.
    """
    filters, _, width = conv.weight.shape
    assert conv.bias is not None
    padded = ops.padded(tokens_UL)
    with torch.set_grad_enabled(padded and torch.is_grad_enabled()):
        tables_WKF = (words_WD @ conv.weight.permute(1, 2, 0).flatten(1)).view(-1, width, filters)
    tokens_UL, offsets_K = F.pad(tokens_UL, (0, width - 1)), torch.arange(width, device=tokens_UL.device)
    gates_UL = None if gates_UL is None else F.pad(gates_UL, (0, width - 1))
    with torch.no_grad():
        starts_UF = (_padded_winners if padded else _winners)(tables_WKF, tokens_UL, gates_UL, conv.stride[0])
    places = (starts_UF[:, None] + offsets_K[:, None]).flatten(1)
    tokens_UKF = tokens_UL.gather(1, places).view(-1, width, filters)
    if padded:
        cells_UKF = tokens_UKF * (width * filters) + torch.arange(width * filters, device=places.device).view(
            width, -1
        )
        parts_UKF = look_up(tables_WKF.view(-1, 1), cells_UKF * (tokens_UKF > 0))[..., 0] * (tokens_UKF > 0)
    else:
        winners = Words(words_WD, tokens_UKF.permute(1, 2, 0).contiguous())
        parts_UKF = winners.dot(conv.weight.permute(2, 0, 1).contiguous()).permute(2, 0, 1)
    if gates_UL is not None:
        parts_UKF = parts_UKF * gates_UL.gather(1, places).view_as(parts_UKF)
    return (parts_UKF.sum(1) + conv.bias) * (tokens_UL[:, :1] > 0)


def _winners(tables_WKF: Tensor, tokens_UL: Tensor, gates_UL: Tensor | None, stride: int) -> Tensor:
    starts_UF = torch.zeros(len(tokens_UL), tables_WKF.shape[2], dtype=torch.int32)
    gates_UL = tables_WKF.new_ones(tokens_UL.shape) if gates_UL is None else gates_UL
    kernels.best_windows(*kernels.arrays(tokens_UL, gates_UL, tables_WKF), stride, starts_UF.numpy())
    return starts_UF


def _padded_winners(tables_WKF: Tensor, tokens_UL: Tensor, gates_UL: Tensor | None, stride: int) -> Tensor:
    _, width, filters = tables_WKF.shape
    windows_UTK = tokens_UL.unfold(1, width, stride)
    rows = (windows_UTK * width + torch.arange(width, device=tokens_UL.device)).reshape(-1, width)
    gates = None if gates_UL is None else gates_UL.unfold(1, width, stride).reshape(-1, width)
    responses = F.embedding_bag(
        rows, tables_WKF.detach().view(-1, filters), mode="sum", per_sample_weights=gates
    )
    responses_UTF = responses.view(len(tokens_UL), -1, filters).masked_fill_(
        windows_UTK[..., :1] == 0, -torch.inf
    )
    return responses_UTF.argmax(1) * stride
