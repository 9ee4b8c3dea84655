"""A run's studies with their results, in groups that were scored on the same rows."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from raytrain.inference.saved import TEST_PREDICTIONS
from raytrain.models import BASELINE
from raytrain.reporting.document import Gap
from raytrain.reporting.tables import results_table
from raytrain.runs.manifest import CorpusSummary, Manifest
from raytrain.runs.plan import Study
from raytrain.runs.records import Run, Trial
from raytrain.storage import Place, naming_damage


@dataclass(frozen=True, eq=False)
class Outcome:
    study: Study
    cell: dict[str, Any]  # less the axes that its whole group shares
    trials: list[Trial]  # the finished ones
    best: Trial | None
    result: dict[str, Any]  # its metrics and its row of results.csv, less the blanks
    folder: Place

    @property
    def label(self) -> str:
        return self.study.model_copy(update={"cell": self.cell}).label

    @property
    def valid_mse(self) -> float | None:
        """Known while the sweep runs, unlike the test scores."""
        return self.best.valid_mse if self.best else None

    @property
    def test_mse(self) -> float | None:
        return self.result.get("test_mse")

    @property
    def vs_bias(self) -> Gap | None:
        mean, low, high = (self.result.get(f"vs_bias{end}") for end in ("", "_low", "_high"))
        return None if mean is None else Gap(mean, low, high)

    def over_seeds(self, error: str) -> str:
        mean, spread = self.result.get(f"repeat_{error}"), self.result.get(f"repeat_{error}_std")
        if mean is None:
            return ""
        return f"{mean:.4f}{'' if spread is None else f' ± {spread:.4f}'} ({self.result['repeats']})"

    def test_rows(self, *columns: str) -> pd.DataFrame | None:
        """These columns of its test predictions, and `squared`: each row's squared error."""
        path = self.folder / TEST_PREDICTIONS
        if self.test_mse is None or not path.exists():
            return None
        with naming_damage(path, "Run the sweep's command again, to write it anew."):
            rows = pd.read_parquet(io.BytesIO(path.read_bytes()), columns=[*columns, "rating", "prediction"])
        return rows[list(columns)].assign(squared=(rows.prediction - rows.rating) ** 2)


@dataclass(frozen=True, eq=False)
class Group:
    """Studies that can be compared: one data set under one split."""

    title: str
    corpus: CorpusSummary | None  # none if its data could not be prepared
    outcomes: list[Outcome]

    @property
    def baseline(self) -> Outcome:
        return next(outcome for outcome in self.outcomes if outcome.study.model == BASELINE)

    @property
    def winner(self) -> Outcome | None:
        return next(iter(ranked(self.outcomes)), None)

    @property
    def unfinished(self) -> bool:
        return self.corpus is not None and any(len(o.trials) < o.study.trials for o in self.outcomes)

    def find(self, model: str, cell: dict[str, Any]) -> Outcome | None:
        """The model's study at that cell, on the axes that the model has."""
        fitting = (o for o in self.outcomes if o.study.model == model and o.cell.items() <= cell.items())
        return next(fitting, None)


def ranked(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Those with a usable trial, best on validation first."""
    return sorted((outcome for outcome in outcomes if outcome.best), key=lambda o: o.valid_mse or 0)


def groups(manifest: Manifest, run: Run) -> list[Group]:
    table = results_table(manifest, run).to_dict("records")
    results = {
        study.key: (run.metrics(study) or {}) | {str(k): v for k, v in row.items() if pd.notna(v)}
        for study, row in zip(run.studies, table, strict=True)
    }
    found = []
    for rows in dict.fromkeys(study.rows for study in run.studies):
        studies = [study for study in run.studies if study.rows == rows]
        shared = {k: v for k, v in studies[0].cell.items() if all(s.cell.get(k) == v for s in studies)}
        outcomes = [
            Outcome(
                study,
                {axis: value for axis, value in study.cell.items() if axis not in shared},
                run.finished(study),
                run.best(study),
                results[study.key],
                run.model_folder(study),
            )
            for study in studies
        ]
        source, corpus = studies[0].source, manifest.corpora.get(studies[0].key)
        about = ["generated"] * (source.kind == "generated") + _split(studies[0], run.studies)
        title = f"{source.name} ({', '.join(about)})" if about else source.name
        found.append(Group(title, corpus, outcomes))
    return found


def _split(study: Study, everyone: list[Study]) -> list[str]:
    """What sets its split apart from the others of the run."""
    settings, about = study.settings, []
    if any(other.settings.split != settings.split for other in everyone):
        about.append(f"{settings.split or 'default'} split")
    if any(other.settings.split_seed != settings.split_seed for other in everyone):
        about.append(f"split seed {settings.split_seed}")
    return about
