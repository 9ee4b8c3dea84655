"""run.json: what a run is of. A run resumes only as the same one."""

from typing import Any, Self

from pydantic import BaseModel

from raytrain.data.corpus import Corpus, Facts
from raytrain.messages import InputError
from raytrain.runs.config import Asha, Config
from raytrain.runs.plan import Study
from raytrain.runs.records import Run
from raytrain.settings import Reading
from raytrain.storage import Place, place, read_manifest, remove, undamaged, write_manifest

MANIFEST = "run.json"
# All that --overwrite removes: whatever else the user keeps in the folder is theirs.
_CONTENTS = ("trials", "models", "tune", "results.csv", "trials.csv", "report.html", "studies.db", MANIFEST)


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

    def identity(self) -> dict[str, Any]:
        """What a resumed run must keep, apart from its data. Resources, paths and --trials may change."""
        shapes = {s.key: s.model_dump(mode="json", include={"settings", "space"}) for s in self.studies}
        for shape in shapes.values():
            shape["settings"]["word_vectors"] = bool(shape["settings"]["word_vectors"])
        return {"study": shapes} | self.model_dump(mode="json", include={"reading", "asha"})


def start_run(folder: Place, manifest: Manifest, overwrite: bool) -> Manifest:
    """Starts a run, or resumes the one in `folder`, whose repeats and refit stay."""
    if overwrite:
        for name in _CONTENTS:
            remove(folder / name)
    if (folder / MANIFEST).exists():
        old = _read(folder)
        if change := _difference(old.identity(), manifest.identity()) or _other_data(old, manifest):
            raise InputError(f"{folder} holds another sweep: {change}. Give another --out, or --overwrite.")
        kept = {"repeats": max(old.repeats, manifest.repeats), "refit": old.refit or manifest.refit}
        manifest = manifest.model_copy(update={"corpora": old.corpora | manifest.corpora, **kept})
    write_manifest(folder / MANIFEST, manifest.model_dump(mode="json"))
    return manifest


def load_run(path: str | Place) -> tuple[Manifest, Run]:
    """A running, interrupted or finished run, to read."""
    folder = place(path)
    manifest = _read(folder)
    return manifest, Run(folder, manifest.studies)


def _read(folder: Place) -> Manifest:
    with undamaged(folder, "Restore its run.json from a copy."):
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
