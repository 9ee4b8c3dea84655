"""The models, by name."""

from importlib import import_module
from typing import TYPE_CHECKING

from raytrain.messages import InputError, unknown

if TYPE_CHECKING:
    from raytrain.models.base import Model

# Named rather than imported, so that checking a name does not wait for torch.
MODELS = {
    "bias": "bias.Bias",
    "item-knn": "item_knn.ItemKnn",
    "mf": "mf.MatrixFactorisation",
    "deepconn": "deepconn.DeepConn",
    "deepconn-dp": "deepconn.DeepConnDot",
    "deepconn-lstm": "deepconn.DeepConnLstm",
    "deepconn-gru": "deepconn.DeepConnGru",
    "d-att": "d_att.DualAttention",
    "narre": "narre.Narre",
    "mpcn": "mpcn.Mpcn",
    "mpcar-rg": "mpcar.MpcarWithoutGate",
    "mpcar": "mpcar.Mpcar",
    "mpcar-plus": "mpcar_plus.MpcarPlus",
}
BASELINE = "bias"


def check_name(name: str, place: str = "") -> None:
    if name not in MODELS:
        raise InputError(place + unknown("model", name, MODELS))


def model_class(name: str) -> type["Model"]:
    check_name(name)
    module, attribute = MODELS[name].split(".")
    return getattr(import_module(f"{__name__}.{module}"), attribute)
