"""The checks that every built-in model passes, for a model of your own. They run on small generated data."""

from typing import Any

from raytrain.models.base import Model
from raytrain.testing import contract, leaks
from raytrain.testing.candidate import Candidate

# Each takes a Candidate, and raises AssertionError if the model breaks its promise.
CHECKS = [
    contract.it_learns_a_planted_signal,
    contract.it_serves_unseen_users_and_items,
    contract.it_trains_without_any_text,
    contract.it_trains_on_batches_of_one,
    contract.it_answers_the_same_in_any_batch,
    contract.the_rating_scale_makes_no_difference,
    contract.every_searched_setting_makes_a_difference,
    contract.every_trained_parameter_gets_a_gradient,
    contract.a_moved_folder_gives_what_was_reported,
    leaks.it_ignores_the_test_rows,
    leaks.a_training_row_never_sees_itself,
]

__all__ = ["CHECKS", "Candidate", "check_model"]


def check_model(model: str | type[Model], **settings: Any) -> None:
    """Runs every check. Any keyword is a setting, such as smaller sizes to make the checks quick."""
    candidate = Candidate.of(model, **settings)
    for check in CHECKS:
        try:
            check(candidate)
        except Exception as error:
            error.add_note(f"{candidate.name} fails the check {check.__name__}.")
            raise
