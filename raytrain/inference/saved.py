"""`raytrain.load`, and what it returns."""

from typing import Any

import pandas as pd
import torch

from raytrain.data.reading.readers import frame_columns
from raytrain.inference.explanations import Explanation, explanation
from raytrain.inference.folders import ModelFolder, Reviews, read_folder
from raytrain.inference.predictions import predictions
from raytrain.inference.predictor import Predictor
from raytrain.inference.recommendations import ranking_quality, recommendations
from raytrain.models.base import Model
from raytrain.settings import ReadOptions
from raytrain.storage import Location


class SavedModel:
    """A trained model, with the IDs and review histories that it predicts from."""

    def __init__(self, contents: ModelFolder, device: str | torch.device = "cpu") -> None:
        self._contents = contents
        self.folder, self.dataset, self.corpus = contents.folder, contents.dataset, contents.corpus
        self.name, self.settings = contents.spec.name, contents.spec.settings
        self.metrics = contents.evaluation.as_dict()
        self.network = contents.restore().to(device)
        self.predictor = Predictor.of(self.name, self.network, self.corpus)

    def with_reviews(self, reviews: Reviews, reading: ReadOptions | None = None) -> "SavedModel":
        """The same weights, with more reviews in the histories: a table, or files of any supported kind."""
        return SavedModel(self._contents.with_reviews(reviews, reading or ReadOptions()), self.network.device)

    def predict(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """`user, item, prediction` and more, for each row of a table with `user` and `item` columns."""
        return predictions(self.predictor, pairs)

    def recommend(self, users: Any, top: int = 10) -> pd.DataFrame:
        """For one user's ID, many, or a table's user column: the best items that each has not reviewed."""
        if isinstance(users, pd.DataFrame):
            users = frame_columns(users, ReadOptions(), ["user"])["user"].drop_duplicates()
        return recommendations(self.predictor, users if pd.api.types.is_list_like(users) else [users], top)

    def ranking_quality(self, users: int = 500, top: int = 10) -> pd.DataFrame:
        """Hit rate and NDCG of `recommend`, beside popularity's, for a seeded sample of the test users."""
        return ranking_quality(self.predictor, users, top)

    def explain(self, user: str, item: str) -> Explanation:
        """The reviews and the words that the model attended to for this pair."""
        return explanation(self.predictor, user, item)


def load(
    path: str | Location, model: str | type[Model] | None = None, device: str | torch.device = "cpu"
) -> SavedModel:
    """Opens a model folder written by `train` or `sweep`. `model` names the class of an outside model."""
    return SavedModel(read_folder(path, model), device)
