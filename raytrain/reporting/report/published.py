"""The papers' own figures. They describe the catalogue's data, never a file that shares its name."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from raytrain.data.sources.resolve import Source
from raytrain.reporting.results import StudyResult


class Published(NamedTuple):
    paper: str = ""
    measures: str = ""
    errors: str = ""  # to as many places as the paper gives
    seconds: float | None = None  # of training


def published(result: StudyResult) -> Published:
    source, model = result.study.source, result.study.model
    if not result.cell and (errors := _entry("mpcar", source, {}).get(model)):
        return Published("MPCAR", "MSE / MAE", "{:.3f} / {:.3f}".format(*errors))
    for row in _entry("deepconn", source, []):
        if (row["model"], row["cell"]) == (model, result.cell):
            return Published("DeepCoNN", "MSE", f"{row['mse']:.4f}", row.get("seconds"))
    return Published()


def published_counts(source: Source) -> dict[str, int]:
    return _entry("corpora", source, {})


def _entry(table: str, source: Source, nothing: Any) -> Any:
    return _tables()[table].get(source.address, nothing) if source.kind == "catalogue" else nothing


@cache
def _tables() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
