"""The classes that a model derives from."""

from raytrain.models.base.model import Losses, Model, Precomputed, SolvedModel
from raytrain.models.base.ranking import Eligible, Lists, RankingModel
from raytrain.models.base.rating import DistributionModel, RatingModel
from raytrain.models.base.text import AttentiveModel, Evidence, TextModel, TowerModel

__all__ = [
    "AttentiveModel",
    "DistributionModel",
    "Eligible",
    "Evidence",
    "Lists",
    "Losses",
    "Model",
    "Precomputed",
    "RankingModel",
    "RatingModel",
    "SolvedModel",
    "TextModel",
    "TowerModel",
]
