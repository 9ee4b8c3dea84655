"""Each study's best trial: its repeats and its refit, its test scores and its model folder."""

from typing import Any

from raytrain.data.corpus import Corpus
from raytrain.inference import saved
from raytrain.messages import say
from raytrain.models import BASELINE
from raytrain.runs.plan import Study
from raytrain.runs.records import Run
from raytrain.training.checkpoints import best_epoch
from raytrain.training.scoring import Trained


def repeats_of(run: Run, study: Study, repeats: int) -> list[Study]:
    """The winner's settings with seeds that had no part in choosing it."""
    seeds = ((study.settings.seed + n) % 2**32 for n in range(1, repeats + 1))
    return [again for seed in seeds for again in _retraining(run, study, f"seed-{seed}", {"seed": seed})]


def refit_of(run: Run, study: Study) -> list[Study]:
    """The winner's settings, for as many epochs as its best, if it has a winner that is trained."""
    best = run.best(study)
    return _retraining(run, study, "refit", {"epochs": best_epoch(best.epochs)}) if best else []


def _retraining(run: Run, study: Study, name: str, changes: dict[str, Any]) -> list[Study]:
    if (best := run.best(study)) is None or study.solved:
        return []
    settings, again = study.job(best.searched | changes).settings, f"trial-{best.number}-{name}"
    return [study.model_copy(update={"settings": settings, "space": {}, "trials": 1, "again": again})]


def save_winners(run: Run, corpora: dict[str, Corpus], repeats: int, wholes: dict[str, Corpus]) -> None:
    """Writes each study's best model, refitted where `wholes` has a corpus of all its rows."""
    baselines = {s.rows: _winner(run, s, corpora[s.key]) for s in run.studies if s.model == BASELINE}
    for study in run.studies:
        trained, baseline = _winner(run, study, corpora[study.key]), baselines[study.rows]
        if trained is None or baseline is None:
            continue
        metrics = trained.metrics(baseline)
        again = Run(run.folder, repeats_of(run, study, repeats))
        for repeat in again.studies:
            retrained = _winner(again, repeat, trained.corpus)
            scores = retrained.scores() if retrained else {"error": again.finished(repeat)[-1].error}
            metrics.setdefault("repeats", []).append({"seed": repeat.settings.seed, **scores})
        refit = _refit(run, study, trained, wholes[study.key]) if wholes else None
        saved.save(run.model_folder(study), study.source.name, trained, metrics, refit)


def _refit(run: Run, study: Study, trained: Trained, whole: Corpus) -> Trained | None:
    if study.solved:
        return trained.solved_again(whole)
    [again] = refit_of(run, study)
    refit = _winner(Run(run.folder, [again]), again, whole)
    if refit is None:
        say(f"{study.key}: the refit gave no model, so the one that was scored is kept.")
    return refit


def _winner(run: Run, study: Study, corpus: Corpus) -> Trained | None:
    if (best := run.best(study)) is None:
        return None
    return Trained(study.job(best.searched), corpus, best.epochs, run.weights(study, best))
