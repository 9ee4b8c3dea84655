"""What a study lacks after its search: its winner's retrainings, and its model folder."""

from dataclasses import dataclass
from pathlib import Path

from raytrain.inference import folders
from raytrain.messages import InputError, NoResultError
from raytrain.runs.orders import BestTrial, SaveOrder
from raytrain.runs.plan import Study
from raytrain.runs.records import Run
from raytrain.runs.winners import REFIT, retrainings
from raytrain.storage import read_manifest
from raytrain.storage.manifests import FORMATS


@dataclass(frozen=True)
class StudyWinner:
    """Of a study that has ended with a best trial."""

    run: Run
    study: Study
    repeats: int
    refit: bool

    def retrainings(self) -> dict[str, Study]:
        """By name, its repeats and its refit as studies of one trial."""
        best, trial = self._best(self.study), self.run.best(self.study)
        assert trial is not None
        assert best is not None
        found = {}
        for name, spec in retrainings(best.spec, best.epochs, self.repeats, self.refit):
            changes = {"settings": self.study.settings | spec.settings.model_dump(mode="json"), "space": {}}
            changes |= {"trials": 1, "retraining": f"trial-{trial.number}-{name}"}  # type: ignore[dict-item]
            found[name] = self.study.model_copy(update=changes)
        return found

    def is_saved(self) -> bool:
        """Whether its folder is whole, and holds all that the run's records would give."""
        folder = self.run.model_folder(self.study)
        try:
            evaluation = self.run.evaluation(self.study)
            if (
                not evaluation
                or read_manifest(folder / folders.MANIFEST)["format"] < FORMATS[folders.MANIFEST]
            ):
                return False
            # A file in S3 is whole or missing, and to open the model there would be to download it.
            if isinstance(folder, Path):
                folders.check_folder(folder)
        except InputError:
            return False
        trained = {name: bool(self.run.best(study)) for name, study in self.retrainings().items()}
        refitted = trained.pop(REFIT, self.refit)
        repeated = ["error" not in repeat for repeat in evaluation.repeats]
        whole = all((folder / name).exists() for name in folders.CONTENTS)
        return whole and (evaluation.refit, repeated) == (refitted, list(trained.values()))

    def order(self, baseline: Study) -> SaveOrder:
        best, against = self._best(self.study), self._best(baseline)
        if not (best and against):
            raise NoResultError(f"its baseline has no result: {self.run.finished(baseline)[-1].error}")
        retrained = {
            name: self._best(study) or self.run.finished(study)[-1].error
            for name, study in self.retrainings().items()
        }
        return SaveOrder(
            self.study, self.run.model_folder(self.study), best, against, self.repeats, retrained
        )

    def _best(self, study: Study) -> BestTrial | None:
        if not (trial := self.run.best(study)):
            return None
        return BestTrial(study.spec(trial.searched), trial.epochs, self.run.weights_path(study, trial))
