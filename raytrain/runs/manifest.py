"""run.json: what a run is of."""

from typing import Self

from pydantic import AliasChoices, BaseModel, Field

from raytrain.data.corpus import Corpus, Metadata
from raytrain.runs.config import Asha, Config
from raytrain.runs.plan import Study
from raytrain.runs.records import Run
from raytrain.settings import ReadOptions
from raytrain.storage import Location, locate, naming_damage, read_manifest, write_manifest

MANIFEST = "run.json"


class CorpusSummary(BaseModel):
    metadata: Metadata = Field(validation_alias=AliasChoices("metadata", "facts"))
    counts: dict[str, int]
    rows_digest: str | None = None  # unknown before format 3


class Manifest(BaseModel):
    title: str | None
    studies: list[Study]
    reading: ReadOptions
    asha: Asha | None
    repeats: int = 0
    refit: bool = False
    corpora: dict[str, CorpusSummary]  # by study
    broken: dict[str, str]  # by study: why its data could not be prepared

    @classmethod
    def of(
        cls, config: Config, studies: list[Study], corpora: dict[str, Corpus], broken: dict[str, str]
    ) -> Self:
        distinct = {corpus.metadata.fingerprint: corpus for corpus in corpora.values()}
        summaries = {
            fingerprint: CorpusSummary(metadata=c.metadata, counts=c.counts(), rows_digest=c.rows_digest())
            for fingerprint, c in distinct.items()
        }
        return cls(
            title=config.title,
            studies=studies,
            reading=config.reading,
            asha=config.asha,
            repeats=config.repeats,
            refit=config.refit,
            corpora={key: summaries[corpus.metadata.fingerprint] for key, corpus in corpora.items()},
            broken=broken,
        )

    @classmethod
    def read(cls, folder: Location) -> Self:
        with naming_damage(folder / MANIFEST, "Restore it from a copy."):
            return cls.model_validate(read_manifest(folder / MANIFEST))

    def write(self, folder: Location) -> None:
        write_manifest(folder / MANIFEST, self.model_dump(mode="json"))


def load_run(path: str | Location) -> tuple[Manifest, Run]:
    """A running, interrupted or finished run, to read."""
    manifest = Manifest.read(folder := locate(path))
    run = Run(folder, manifest.studies)
    # The earlier scores of a data set that cannot be read may no longer be those of its data.
    run.trials |= {key: {} for key in manifest.broken}
    return manifest, run
