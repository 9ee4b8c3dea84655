"""Which trial of which study runs next."""

from itertools import count

from raytrain.runs.plan import Study
from raytrain.runs.proposals import propose
from raytrain.runs.records import Run, Trial


class TrialQueue:
    """Shares the cluster fairly: the next trial goes to the study with the fewest running, then finished."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.interrupted = {
            key: [trial for trial in trials.values() if trial.status == "running"]
            for key, trials in run.trials.items()
        }

    def remaining(self) -> int:
        return sum(map(self._remaining, self.run.studies))

    def take(self) -> tuple[Study, Trial]:
        study = min(filter(self._remaining, self.run.studies), key=self._share)
        if self.interrupted[study.key]:
            return study, self.interrupted[study.key].pop(0)
        trials = self.run.trials[study.key]
        number = next(n for n in count() if n not in trials)
        trial = Trial(number=number, searched=propose(study, trials.values(), number))
        self.run.record(study, trial)
        return study, trial

    def _remaining(self, study: Study) -> int:
        return len(self.interrupted[study.key]) + max(study.trials - len(self.run.trials[study.key]), 0)

    def _share(self, study: Study) -> tuple[int, int]:
        finished = len(self.run.finished(study))
        return len(self.run.trials[study.key]) - len(self.interrupted[study.key]) - finished, finished
