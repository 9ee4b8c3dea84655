"""Every model passes the checks of `raytrain.testing`, and each check fails on a model that deserves it."""

from functools import cache

import pytest
import torch

import raytrain
from raytrain.models import mpcar_plus
from raytrain.models.mf import MatrixFactorisation, MfSettings
from raytrain.models.popularity import Popularity
from raytrain.models.registry import BUILT_IN
from raytrain.testing import CHECKS, Candidate, check_model, contract, leaks
from tests.models.outside import Activity, Autoencoder

candidate = cache(Candidate.of)


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("model", [*BUILT_IN, Autoencoder, Activity])
def test_the_contract(model, check, monkeypatch):
    if check.__module__ == leaks.__name__:
        # On so few rows mpcar-plus would all but ignore its network, and so hide a leak in it.
        monkeypatch.setattr(mpcar_plus, "HALF_TRUST_ROWS", 0)
    check(candidate(model))


class OffTheScale(MatrixFactorisation):
    def score(self, batch):
        return super().score(batch) + 9 * (batch.user_B == 0)


class Idle(MatrixFactorisation):
    def score(self, batch):
        return 0 * super().score(batch)


class Centred(MatrixFactorisation):
    def score(self, batch):
        return (scores := super().score(batch)) - scores.mean()


class IgnoresFactors(MatrixFactorisation):
    def __init__(self, corpus, settings):
        super().__init__(corpus, MfSettings())


class UnusedWeight(MatrixFactorisation):
    def __init__(self, corpus, settings):
        super().__init__(corpus, settings)
        self.spare = torch.nn.Parameter(torch.ones(1))


class Unsaved(MatrixFactorisation):
    offset = 0

    def initialise(self, corpus):
        self.offset = 0.5

    def score(self, batch):
        return super().score(batch) + self.offset


class CountsTestRows(Popularity):
    def __init__(self, corpus, settings):
        super().__init__(type(corpus)(**vars(corpus) | {"train": corpus.all_rows()}), settings)


class ReadsOwnChoice(Autoencoder):
    def __init__(self, corpus, settings):
        super().__init__(corpus, settings)
        self.chosen = torch.tensor(corpus.interactions(corpus.train).toarray() > 0).float()

    def item_scores(self, user_B, history_BK):
        return super().item_scores(user_B, self.chosen[user_B, : history_BK.shape[1]])


@pytest.mark.parametrize(
    ("model", "check"),
    [
        (OffTheScale, contract.it_serves_unseen_users_and_items),
        (Idle, contract.it_learns_a_planted_signal),
        (Centred, contract.it_answers_the_same_in_any_batch),
        (IgnoresFactors, contract.every_searched_setting_makes_a_difference),
        (UnusedWeight, contract.every_trained_parameter_gets_a_gradient),
        (Unsaved, contract.a_moved_folder_gives_what_was_reported),
        (CountsTestRows, leaks.it_ignores_the_test_rows),
        (ReadsOwnChoice, leaks.a_training_row_never_sees_itself),
    ],
)
def test_a_check_fails_on_a_model_that_breaks_its_promise(model, check):
    with pytest.raises(AssertionError):
        check(Candidate.of(model))


def test_check_model_names_the_check_that_failed():
    with pytest.raises(AssertionError, match="Idle fails the check it_learns_a_planted_signal"):
        check_model(Idle)
    with pytest.raises(raytrain.InputError, match=r"unknown key 'hiden'\. Did you mean hidden"):
        check_model(Autoencoder, hiden=3)
