"""ASHA, decided from the trials' records alone, so that a resumed sweep decides as an unbroken one would."""

from collections.abc import Iterable

import numpy as np

from raytrain.runs.config import Asha
from raytrain.runs.records import Trial
from raytrain.tasks import Epoch, Task


def should_stop(
    task: Task, asha: Asha, recorded: Trial, epochs: list[Epoch], others: Iterable[Trial]
) -> bool:
    """Whether a trial that now has `epochs` is outside the best 1/reduction of the others at a new rung.

    A trial that goes back to a checkpoint is not judged again at the rungs that its record has passed.
    """

    def cost(curve: list[Epoch]) -> float:
        return task.cost(task.best_score(curve))

    curves = [trial.epochs for trial in others if trial.number != recorded.number]
    for rung in range(len(recorded.epochs) + 1, len(epochs) + 1):
        rivals = [cost(curve[:rung]) for curve in curves if len(curve) >= rung]
        if _is_rung(asha, rung) and rivals and cost(epochs[:rung]) > np.quantile(rivals, 1 / asha.reduction):
            return True
    return False


def _is_rung(asha: Asha, epoch: int) -> bool:
    milestone = float(asha.grace_epochs)
    while milestone <= epoch - 1:
        milestone *= asha.reduction
    return milestone <= epoch
