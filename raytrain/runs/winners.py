"""Each study's best trial: its repeats with other seeds, its test scores and its model folder."""

from raytrain.data.corpus import Corpus
from raytrain.inference import saved
from raytrain.models import BASELINE
from raytrain.runs.plan import Study
from raytrain.runs.records import Run
from raytrain.training.scoring import Trained


def repeats_of(run: Run, study: Study, repeats: int) -> list[Study]:
    """The winner's settings with seeds that had no part in choosing it."""
    best = run.best(study)
    if best is None or study.solved:
        return []
    seeds = ((study.settings.seed + n) % 2**32 for n in range(1, repeats + 1))
    settings = (study.job(best.searched | {"seed": seed}).settings for seed in seeds)
    return [
        study.model_copy(update={"settings": s, "space": {}, "trials": 1, "repeat_of": best.number})
        for s in settings
    ]


def save_winners(run: Run, corpora: dict[str, Corpus], repeats: int) -> None:
    """Writes the best model of each study that `corpora` has a corpus for."""
    studies = [study for study in run.studies if study.key in corpora]
    baselines = {s.rows: _winner(run, s, corpora[s.key]) for s in studies if s.model == BASELINE}
    for study in studies:
        trained, baseline = _winner(run, study, corpora[study.key]), baselines[study.rows]
        if trained is None or baseline is None:
            continue
        metrics = trained.metrics(baseline)
        again = Run(run.folder, repeats_of(run, study, repeats))
        for repeat in again.studies:
            retrained = _winner(again, repeat, trained.corpus)
            scores = retrained.scores() if retrained else {"error": again.finished(repeat)[-1].error}
            metrics.setdefault("repeats", []).append({"seed": repeat.settings.seed, **scores})
        saved.save(run.model_folder(study), study.source.name, trained, metrics)


def _winner(run: Run, study: Study, corpus: Corpus) -> Trained | None:
    if (best := run.best(study)) is None:
        return None
    return Trained(study.job(best.searched), corpus, best.epochs, run.weights_path(study, best).read_bytes())
