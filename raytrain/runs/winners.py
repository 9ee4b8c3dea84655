"""What follows the choice of a model, in `train` and in a sweep: its repeats, its refit and its folder."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from raytrain.data.corpus import Corpus
from raytrain.inference.folders import ModelFolder, save
from raytrain.messages import NoResultError, say
from raytrain.runs.plan import Study
from raytrain.runs.records import Run
from raytrain.settings import TrainingSettings
from raytrain.storage import Location
from raytrain.training.evaluation import TrainedModel
from raytrain.training.spec import ModelSpec

REFIT = "refit"


@dataclass(frozen=True)
class Retraining:
    name: str
    spec: ModelSpec
    corpus: Corpus


@dataclass(frozen=True)
class Winner:
    trained: TrainedModel
    repeats: int = 0  # other seeds to train it with
    all_rows: Corpus | None = None  # to refit it on

    def retrainings(self) -> list[Retraining]:
        """Seeds that had no part in choosing it, and as many epochs on all rows as its best."""
        spec, found = self.trained.spec, []
        if spec.solved or not isinstance(spec.settings, TrainingSettings):
            return []
        for seed in ((spec.settings.seed + n) % 2**32 for n in range(1, self.repeats + 1)):
            found.append(Retraining(f"seed-{seed}", spec.changed(seed=seed), self.trained.corpus))
        if self.all_rows:
            epochs = spec.task.best_epoch(self.trained.epochs)
            found.append(Retraining(REFIT, spec.changed(epochs=epochs), self.all_rows))
        return found

    def save(
        self,
        folder: Location,
        dataset: str,
        baseline: TrainedModel,
        retrain: Callable[[Retraining], TrainedModel],
        study: str | None = None,
    ) -> ModelFolder:
        """Scores it and writes its folder. `retrain` raises NoResultError if it gives no model."""
        scored, refit, repeats = self.trained, None, []
        if self.all_rows and scored.spec.solved:
            refit = scored.solved_again(self.all_rows)
        for retraining in self.retrainings():
            seed = {"seed": retraining.spec.settings.model_dump()["seed"]}
            try:
                if retraining.name == REFIT:
                    refit = retrain(retraining)
                else:
                    repeats.append(seed | retrain(retraining).scores)
            except NoResultError as error:
                if retraining.name == REFIT:
                    say(f"{folder}: the refit gave no model ({error}), so the one that was scored is kept.")
                else:
                    repeats.append(seed | {"error": str(error)})
        evaluation = replace(scored.evaluate(baseline), repeats=repeats, refit=refit is not None)
        return save(folder, dataset, refit or scored, evaluation, scored.test_predictions, study)


@dataclass(frozen=True)
class RunWinners:
    """The best trial of each study that has one. Its weights are read only while it is in use."""

    run: Run
    corpora: dict[str, Corpus]
    repeats: int
    refit_corpora: dict[str, Corpus]

    def retrainings(self) -> tuple[Run, dict[str, Corpus]]:
        """Their repeats and refits as studies of one trial, with the corpus of each."""
        planned = [
            (self._as_study(study, retraining), retraining.corpus)
            for study in filter(self.run.best, self.run.studies if self.repeats or self.refit_corpora else [])
            for retraining in self._winner(study).retrainings()
        ]
        return Run(self.run.folder, [study for study, _ in planned]), {s.key: corpus for s, corpus in planned}

    def save(self, retrained: Run) -> None:
        def look_up(study: Study, retraining: Retraining) -> TrainedModel:
            return _best_model(retrained, self._as_study(study, retraining), retraining.corpus)

        studies = list(filter(self.run.best, self.run.studies))
        baselines = {s.comparison: self._winner(s).trained for s in studies if s.model == s.task.baseline}
        for study in studies:
            folder, baseline = self.run.model_folder(study), baselines[study.comparison]
            self._winner(study).save(folder, study.source.name, baseline, partial(look_up, study), study.key)

    def _winner(self, study: Study) -> Winner:
        trained = _best_model(self.run, study, self.corpora[study.key])
        return Winner(trained, self.repeats, self.refit_corpora.get(study.key))

    def _as_study(self, study: Study, retraining: Retraining) -> Study:
        best = self.run.best(study)
        assert best is not None
        settings = study.settings | retraining.spec.settings.model_dump(mode="json")
        name = f"trial-{best.number}-{retraining.name}"
        return study.model_copy(update={"settings": settings, "space": {}, "trials": 1, "retraining": name})


def _best_model(run: Run, study: Study, corpus: Corpus) -> TrainedModel:
    if (best := run.best(study)) is None:
        raise NoResultError(run.finished(study)[-1].error)
    return TrainedModel(study.spec(best.searched), corpus, best.epochs, run.weights(study, best))
