from datetime import timedelta

import pytest

from raytrain import InputError
from raytrain.runs.config import sweep_config
from raytrain.runs.plan import plan
from raytrain.runs.records import Run, Trial
from raytrain.runs.timing import FINISHING_SECONDS, SAVING_SECONDS, Deadline, seconds_to_do
from raytrain.tasks import Epoch


@pytest.fixture
def run(tmp_path):
    config = sweep_config(None, {}, data=["generated:100", "generated:300"], models="mf", trials=4)
    return Run(tmp_path, [study for study in plan(config) if study.model == "mf"])


@pytest.mark.parametrize(
    ("given", "seconds"), [("45s", 45), ("1h30m", 5400), ("1.5d", 129_600), (timedelta(0, 7), 7)]
)
def test_a_time_limit_has_units(given, seconds):
    assert (
        sweep_config(None, {}, data="generated:100", time_limit=given).time_limit.total_seconds() == seconds
    )


@pytest.mark.parametrize("given", ["90", 90, "soon", "0s"])
def test_any_other_time_limit_is_refused(given):
    with pytest.raises(InputError, match="time_limit"):
        sweep_config(None, {}, data="generated:100", time_limit=given)


def test_a_study_with_no_trial_costs_as_much_for_each_row_as_its_models_others(run):
    small, large = run.studies
    rows = {small.key: 100, large.key: 300}
    assert seconds_to_do(run, rows) is None
    run.record(small, Trial(number=0, searched={}, status="diverged", seconds=10))
    run.record(large, Trial(number=0, searched={}, seconds=12))
    assert seconds_to_do(run, rows) == pytest.approx(3 * 10 + 3 * 30 + 18)


def test_the_search_leaves_time_for_saving_and_retraining(run):
    epochs = [Epoch(valid_mse=1, train_seconds=20, valid_seconds=0, examples=1)] * 2
    for study in run.studies:
        run.record(study, Trial(number=0, searched={}, epochs=epochs))
    for at_once, winners in {1: 2, 8: 1}.items():
        expected = 1000 - FINISHING_SECONDS - winners * (SAVING_SECONDS + 3 * 40)
        assert Deadline(1000, at_once).search_seconds(run, run.studies, 3) == pytest.approx(expected, abs=1)
