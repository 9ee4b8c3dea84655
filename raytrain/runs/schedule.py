"""What a sweep can do now. No study waits for another data set, and no winner for another search."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

from raytrain.data.corpus import Corpus
from raytrain.messages import NoResultError, say
from raytrain.runs.admission import Arrivals, DataSet
from raytrain.runs.corpora import Corpora
from raytrain.runs.manifest import Manifest
from raytrain.runs.orders import Order, Result, TrialOrder
from raytrain.runs.plan import Study
from raytrain.runs.queue import TrialQueue
from raytrain.runs.records import Run, Trial
from raytrain.runs.saving import StudyWinner
from raytrain.runs.start import admit
from raytrain.runs.winners import REFIT
from raytrain.training.checkpoints import EPOCHS

_POLL_SECONDS = 0.02


class Work(NamedTuple):
    order: Order
    corpora: list[Corpus]


class Schedule:
    """A study is searched, then its winner is retrained if that was asked for, and then it is saved."""

    def __init__(
        self, run: Run, manifest: Manifest, arrivals: Arrivals, corpora: Corpora, checkpoint_seconds: float
    ) -> None:
        self.run, self.manifest, self.arrivals, self.corpora = run, manifest, arrivals, corpora
        self.queue, self.checkpoint_seconds = TrialQueue(run), checkpoint_seconds
        self.on_change: Callable[[Study, Trial], None] = lambda *_: None
        self.searching: dict[str, Study] = {}
        self.retraining: dict[str, tuple[StudyWinner, list[Study]]] = {}
        self.unsaved: dict[str, StudyWinner] = {}
        self.baselines: dict[tuple, Study] = {}
        self.save_errors: dict[str, str] = {}  # by study

    def add(self, data_sets: Iterable[DataSet]) -> None:
        for data in data_sets:
            if data.fault:
                say(f"Going on without {data.source.name}: {data.fault}")
            for key, refusal in data.refusals.items():
                say(f"Going on without {key}: {refusal}")
            self.queue.add(studies := [study for study in data.studies if study.key in data.summaries])
            self.searching |= {study.key: study for study in studies}
            self.baselines |= {s.comparison: s for s in studies if s.model == s.task.baseline}

    def wait(self) -> bool:
        """With no work under way, waits until some can be taken. False if the sweep is complete."""
        while True:
            self._advance()
            if any(self._ready_to_save()) or any(map(self._has_corpus, self.queue.studies())):
                return True
            if not (self.arrivals.awaited or self.searching or self.retraining or self.unsaved):
                return False
            time.sleep(_POLL_SECONDS)

    def take(self, training: bool = True) -> Work | None:
        """Without `training`, only work that takes about as long as starting Ray would."""
        self._advance()
        for winner in self._ready_to_save():
            study = self.unsaved.pop(winner.study.key).study
            try:
                return Work(
                    winner.order(self.baselines[study.comparison]), [f.result() for f in self._inputs(study)]
                )
            except NoResultError as error:
                self.save_errors[study.key] = str(error)
        studies = [s for s in self.queue.studies() if training or (not s.space and s.spec().solved)]
        if not (ready := list(filter(self._has_corpus, studies))):
            return None
        study, trial = self.queue.take(ready)
        paths = self.run.weights_path(study, trial), self.run.checkpoint_path(study, trial)
        order = TrialOrder(study, trial.number, study.spec(trial.searched), *paths, self.checkpoint_seconds)
        return Work(order, [self._corpus(study).result()])

    def record(self, order: Order, result: Result) -> None:
        if not isinstance(order, TrialOrder):
            if error := result.get("error"):
                self.save_errors[order.study.key] = error
            for line in result.get("said", "").splitlines():
                say(line)
            return
        trial = self.run.trials[order.study.key][order.number]
        changes = {
            "status": "stopped" if result["done"] and result["status"] == "running" else result["status"],
            "error": result.get("error"),
            "seconds": trial.seconds + result.get("seconds", 0),
        }
        # While a trial repeats the epochs since its checkpoint, its record keeps them for ASHA.
        if "epochs" in result and (result["done"] or result["epoch"] >= len(trial.epochs)):
            changes["epochs"] = EPOCHS.validate_json(result["epochs"])
        self.run.record(order.study, trial := trial.model_copy(update=changes))
        self.on_change(order.study, trial)

    def _advance(self) -> None:
        for data in self.arrivals.new():
            self.manifest = admit(self.run.folder, self.manifest, data)
            self.add([data])
        for study in list(filter(self.run.has_ended, self.searching.values())):
            if self.run.best(self.searching.pop(study.key)):
                winner = StudyWinner(self.run, study, self.manifest.repeats, self.manifest.refit)
                self.queue.add(retrainings := list(winner.retrainings().values()))
                self.retraining[study.key] = winner, retrainings
        for key, (winner, retrainings) in list(self.retraining.items()):
            if all(map(self.run.has_ended, retrainings)):
                del self.retraining[key]
                self.unsaved |= {} if winner.is_saved() else {key: winner}

    def _ready_to_save(self) -> Iterator[StudyWinner]:
        for winner in list(self.unsaved.values()):
            inputs, baseline = self._inputs(winner.study), self.baselines[winner.study.comparison]
            if self.run.has_ended(baseline) and all(future.done() for future in inputs):
                yield winner

    def _inputs(self, study: Study) -> list[Future[Corpus]]:
        return [
            self.corpora.with_features(study, all_rows)
            for all_rows in [False, True][: 1 + self.manifest.refit]
        ]

    def _corpus(self, study: Study) -> Future[Corpus]:
        return self.corpora.with_features(study, all_rows=study.retraining.endswith(REFIT))

    def _has_corpus(self, study: Study) -> bool:
        return self._corpus(study).done()
