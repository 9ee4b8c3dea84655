"""What `raytrain.load` returns."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from raytrain.data.reading.columns import MissingColumnError
from raytrain.data.reading.readers import frame_columns
from raytrain.inference.explanations import Explanation, explanation
from raytrain.inference.folders import ModelFolder, NewReviews, Reviews
from raytrain.inference.items import ItemDetails, with_titles
from raytrain.inference.predictions import predictions
from raytrain.inference.predictor import Predictor
from raytrain.inference.quality import evaluation, ranking_quality
from raytrain.inference.recommendations import Recommender, blocks_of_users
from raytrain.inference.similarity import Similarity
from raytrain.settings import ReadOptions


class SavedModel:
    """A trained model, with the IDs and review histories that it predicts from.

    For a run it is two: the best rating model, whose name and metrics it has, and the best ranking model.
    """

    def __init__(
        self, *folders: ModelFolder, details: ItemDetails | None = None, device: str | torch.device = "cpu"
    ) -> None:
        self._folders, self.details, first = folders, details, folders[0]
        self.folder, self.dataset, self.corpus = first.folder, first.dataset, first.corpus
        self.name, self.settings = first.spec.name, first.spec.settings
        self.metrics = first.evaluation.as_dict()
        self.predictors = [Predictor.of(f.spec.name, f.restore().to(device), f.corpus) for f in folders]
        self.predictor, self.ranker = self.predictors[0], self.predictors[-1]
        self.network = self.predictor.model

    @property
    def users(self) -> pd.Series:
        """The ID of every user that has a row."""
        return self.ranker.corpus.users[1:].to_pandas()

    def with_reviews(self, reviews: Reviews, reading: ReadOptions | None = None) -> "SavedModel":
        """The same weights, with more reviews in the histories: a table, or files of any supported kind."""
        folders = NewReviews.read(reviews, reading or ReadOptions(), self._folders).added_to(self._folders)
        return SavedModel(*folders, details=self.details, device=self.network.device)

    def with_items(self, file: str | Path, encoding: str | None = None) -> "SavedModel":
        """With the titles and descriptions of this file, in place of any that it was saved with."""
        return SavedModel(
            *self._folders, details=ItemDetails.read(file, encoding), device=self.network.device
        )

    def predict(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """`user, item, prediction` and more, for each row of a table with `user` and `item` columns."""
        return with_titles(predictions(self.predictor, pairs), self.details)

    def recommend(self, users: Any, top: int = 10, among: Any = None, exclude: Any = None) -> pd.DataFrame:
        """For one user's ID, many, or a table's user column: the best items that each has not reviewed.

        `among` and `exclude` are items' IDs, or a table of them. With a user column, `exclude` is by user.
        """
        recommender, names = self.recommender(top, among, exclude), _ids(users, "user").user
        names = names.drop_duplicates() if isinstance(users, pd.DataFrame) else names
        return pd.concat(map(recommender, blocks_of_users(names, top)), ignore_index=True)

    def recommender(self, top: int, among: Any = None, exclude: Any = None) -> Recommender:
        rater = None if self.predictor is self.ranker else self.predictor
        among = None if among is None else _ids(among, "item")
        try:
            exclude = None if exclude is None else _ids(exclude, "user", "item")
        except MissingColumnError:
            exclude = _ids(exclude, "item")
        return Recommender.of(self.ranker, rater, self.details, top, among, exclude)

    def similar(self, item: str, top: int = 10, among: Any = None) -> pd.DataFrame:
        """The items that are most like this one, by who chooses them and by their text."""
        return self._similarity(item, top, None if among is None else _ids(among, "item")["item"])

    def explain(self, user: str, item: str) -> Explanation:
        """What the predicted rating of this pair rests on."""
        return explanation(self.predictor, user, item, self.details)

    def evaluate(self, reviews: Reviews, reading: ReadOptions | None = None) -> pd.DataFrame:
        """Its errors or its ranking on later reviews, beside the baseline's."""
        new = NewReviews.read(reviews, reading or ReadOptions(), self._folders)
        tables = [evaluation(own, new.table) for own in self.predictors if new.suit(own.name, own.model.task)]
        return pd.concat(tables, ignore_index=True)

    def ranking_quality(self, users: int = 500, top: int = 10) -> pd.DataFrame:
        """Hit rate and NDCG of `recommend`, beside popularity's, for a seeded sample of the test users."""
        return ranking_quality(self.ranker, users, top)

    @cached_property
    def _similarity(self) -> Similarity:
        return Similarity.of(self.ranker, self.details)


def _ids(given: Any, *roles: str) -> pd.DataFrame:
    """A table's columns for the roles, or else one ID or many as the last role's."""
    if isinstance(given, pd.DataFrame):
        return pd.DataFrame(frame_columns(given.reset_index(drop=True), ReadOptions(), roles))
    return pd.DataFrame({roles[-1]: pd.Series(list(given) if pd.api.types.is_list_like(given) else [given])})
