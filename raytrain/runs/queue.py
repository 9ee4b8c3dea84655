"""Which trial of which study runs next."""

from itertools import count

from raytrain.runs.plan import Study
from raytrain.runs.proposals import propose
from raytrain.runs.records import Run, Trial


class TrialQueue:
    """Shares the cluster fairly: the next trial goes to the study with the fewest running, then finished."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.started: dict[str, set[int]] = {
            study.key: {trial.number for trial in run.finished(study)} for study in run.studies
        }

    def remaining(self) -> int:
        return sum(max(study.trials - len(self.started[study.key]), 0) for study in self.run.studies)

    def take(self) -> tuple[Study, Trial]:
        waiting = [study for study in self.run.studies if len(self.started[study.key]) < study.trials]
        study = min(waiting, key=self._share)
        number = next(n for n in count() if n not in self.started[study.key])
        self.started[study.key].add(number)
        trials = self.run.trials[study.key]
        # A trial that was interrupted goes on with its record.
        trial = trials.get(number) or Trial(number=number, searched=propose(study, trials.values(), number))
        self.run.record(study, trial)
        return study, trial

    def _share(self, study: Study) -> tuple[int, int]:
        finished = len(self.run.finished(study))
        return len(self.started[study.key]) - finished, finished
