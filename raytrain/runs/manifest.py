"""run.json: what a run is of. A run resumes only as the same one."""

from collections.abc import Container
from typing import Any, Self

from pydantic import BaseModel

from raytrain.data.corpus import Corpus, Facts
from raytrain.inference import saved
from raytrain.messages import InputError
from raytrain.runs.config import Asha, Config
from raytrain.runs.overwrite import clear_run, clear_study
from raytrain.runs.plan import Study
from raytrain.runs.records import Run, model_folder
from raytrain.settings import Reading
from raytrain.storage import Place, naming_damage, place, read_manifest, write_manifest

MANIFEST = "run.json"


class CorpusSummary(BaseModel):
    facts: Facts
    counts: dict[str, int]


class Manifest(BaseModel):
    title: str | None
    studies: list[Study]
    reading: Reading
    asha: Asha | None
    repeats: int = 0
    refit: bool = False
    corpora: dict[str, CorpusSummary]  # by study
    broken: dict[str, str]  # by study: why its data could not be prepared

    @classmethod
    def of(
        cls, config: Config, studies: list[Study], corpora: dict[str, Corpus], broken: dict[str, str]
    ) -> Self:
        summaries = {key: CorpusSummary(facts=c.facts, counts=c.counts()) for key, c in corpora.items()}
        return cls(
            title=config.title,
            studies=studies,
            reading=config.reading,
            asha=config.asha,
            repeats=config.repeats,
            refit=config.refit,
            corpora=summaries,
            broken=broken,
        )

    def datasets(self, study_keys: Container[str]) -> set[str]:
        return {study.source.name for study in self.studies if study.key in study_keys}

    def identity(self) -> dict[str, Any]:
        """What a resumed run must keep, apart from its data. Resources, paths and --trials may change."""
        shapes = {s.key: s.model_dump(mode="json", include={"settings", "space"}) for s in self.studies}
        for shape in shapes.values():
            shape["settings"]["word_vectors"] = bool(shape["settings"]["word_vectors"])
        return {"study": shapes} | self.model_dump(mode="json", include={"reading", "asha"})


def start_run(folder: Place, manifest: Manifest, overwrite: bool) -> Manifest:
    """Starts a run, or resumes the one in `folder`, whose repeats and refit stay."""
    old = _earlier(folder, manifest, overwrite)
    if old and overwrite:
        _check_no_model_in_the_way(folder, old, manifest)
        prepared, broken = (manifest.datasets(keys) for keys in (manifest.corpora, manifest.broken))
        clear_run(folder, old.studies, prepared, broken)
    elif old:
        if change := _difference(old.identity(), manifest.identity()) or _other_data(old, manifest):
            raise InputError(f"{folder} holds another sweep: {change}. Give another --out, or --overwrite.")
        kept = {"repeats": max(old.repeats, manifest.repeats), "refit": old.refit or manifest.refit}
        manifest = manifest.model_copy(update={"corpora": old.corpora | manifest.corpora, **kept})
    for study in manifest.studies:
        # What an earlier --overwrite kept, while the study's data could not be read.
        if study.key in manifest.corpora and old and study.key not in old.corpora:
            clear_study(folder, study)
    write_manifest(folder / MANIFEST, manifest.model_dump(mode="json"))
    return manifest


def _earlier(folder: Place, manifest: Manifest, overwrite: bool) -> Manifest | None:
    if not (folder / MANIFEST).exists():
        return None
    try:
        return _read(folder)
    except InputError:
        if overwrite:  # the new studies' folders are then all that is known to be the run's
            return manifest
        raise


def _check_no_model_in_the_way(folder: Place, old: Manifest, new: Manifest) -> None:
    written = {study.key for study in old.studies}
    for study in new.studies:
        if study.key not in written and ((path := model_folder(folder, study)) / saved.MANIFEST).exists():
            raise InputError(f"{path} holds a model that is not this run's. Move it, or give another --out.")


def load_run(path: str | Place) -> tuple[Manifest, Run]:
    """A running, interrupted or finished run, to read."""
    folder = place(path)
    manifest = _read(folder)
    run = Run(folder, manifest.studies)
    # The earlier scores of a data set that cannot be read may no longer be those of its data.
    run.trials |= {key: {} for key in manifest.broken}
    return manifest, run


def _read(folder: Place) -> Manifest:
    with naming_damage(folder / MANIFEST, "Restore it from a copy."):
        return Manifest.model_validate(read_manifest(folder / MANIFEST))


def _other_data(old: Manifest, new: Manifest) -> str | None:
    for study in new.studies:
        before, now = old.corpora.get(study.key), new.corpora.get(study.key)
        if before and now and before.facts.fingerprint != now.facts.fingerprint:
            return f"the data of {study.source.name}, or its word vectors, have changed"
        if before and now and (change := _difference(before.counts, now.counts)):
            return f"this release reads {study.source.name} differently ({change})"
    return None


def _difference(old: Any, new: Any, where: str = "") -> str | None:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return None if old == new else f"{where} was {old}, and is now {new}"
    for key in old | new:
        name = f"{where} {key}".strip()
        if key not in old or key not in new:
            return f"it has {'no ' if key in new else ''}{name}"
        if change := _difference(old[key], new[key], name):
            return change
    return None
