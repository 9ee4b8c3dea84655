"""Runs whose records are made up, so that a test can choose every score without training."""

import json

import numpy as np
import pandas as pd

from raytrain.data.corpus import Metadata
from raytrain.data.sources.resolve import Source
from raytrain.reporting.report.build import build_report
from raytrain.reporting.results import RunResults
from raytrain.runs.manifest import CorpusSummary, Manifest, load_run
from raytrain.runs.plan import Study
from raytrain.runs.records import Trial
from raytrain.settings import CorpusSettings, ReadOptions
from raytrain.tasks import Epoch
from raytrain.training.spec import ModelSpec

SHOP = Source("shop", "file", "/data/shop.csv")
ROWS = 200
COUNTS = {"users": 1429, "items": 900, "reviews": 10261, "train": 8209, "valid": 1026, "test": 1026}


def study(model, source=SHOP, space=None, trials=1, **cell):
    settings = (
        CorpusSettings().model_dump()
        | ModelSpec.of(model, {}).settings.model_dump()
        | {"dropout": 0.2}
        | cell
    )
    return Study(source=source, model=model, cell=cell, settings=settings, space=space or {}, trials=trials)


def trial(*valid, number=0, searched=None, status="completed", error=None):
    epochs = [
        Epoch(train_mse=mse / 2, valid_mse=mse, train_seconds=30, valid_seconds=1, examples=600)
        for mse in valid
    ]
    seconds = 31 * len(epochs)
    return Trial(
        number=number, searched=searched or {}, status=status, epochs=epochs, seconds=seconds, error=error
    )


def start(folder, studies, title=None, broken=None):
    corpora = {}
    for each in (each for each in studies if each.key not in (broken or {})):
        numbers = {"known_users": 9, "known_items": 9, "lowest": 1, "highest": 5, "mean": 4, "spread": 1}
        generated = each.source.kind == "generated"
        metadata = Metadata(
            fingerprint="", settings=each.corpus_settings, generated=generated, notes=[], **numbers
        )
        corpora[each.key] = CorpusSummary(metadata=metadata, counts=COUNTS)
    manifest = Manifest(
        title=title, studies=studies, reading=ReadOptions(), asha=None, corpora=corpora, broken=broken or {}
    )
    manifest.write(folder)
    return load_run(folder)[1]


def score(run, study, errors, gap=None, **more):
    """Saves the scores of the study's best trial, from its error on each test row."""
    errors = np.full(ROWS, errors) if np.isscalar(errors) else errors
    metrics = {"test_mse": np.square(errors).mean(), "test_mae": np.abs(errors).mean(), **more}
    metrics |= dict(zip(("vs_bias", "vs_bias_low", "vs_bias_high"), gap or (), strict=False))
    folder, row = run.model_folder(study), np.arange(len(errors))
    folder.mkdir(parents=True)
    (folder / "metrics.json").write_text(
        json.dumps(metrics | {"valid_mse": run.best(study).score(study.task)})
    )
    pairs = {"user": (row // 2).astype(str), "item": row.astype(str), "rating": 3.0, "prediction": 3 + errors}
    known = {"user_ratings": np.where(row < len(row) / 2, 0, 7), "item_ratings": row % 60}
    pd.DataFrame(pairs | known).to_parquet(folder / "test_predictions.parquet")


def finished(folder, *results, title=None):
    """A run of one-trial studies. Each result is a study, its validation MSE, and what `score` takes."""
    run = start(folder, [result[0] for result in results], title)
    for each, valid, errors, *more in results:
        run.record(each, trial(valid + 1, valid))
        score(run, each, errors, **(more[0] if more else {}))
    return report_of(folder)


def report_of(folder):
    return build_report(RunResults.of(*load_run(folder)))


def section(report, title):
    return next(section for section in report.sections if section.title == title)


def rows(report, name, title=""):
    """The text of a table's cells, by header."""
    table = next(table for table in section(report, name).tables if table.title == title)
    return [{key: cell.text for key, cell in zip(table.headers, row, strict=True)} for row in table.rows]
