"""What `--data` can name: a catalogue entry, a file, a folder of shards or a generated corpus."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from raytrain.data.catalogue import catalogue, fetch
from raytrain.messages import InputError, unknown
from raytrain.storage import Place, local_copy, place
from raytrain.storage.s3 import S3Path

FORMATS = {
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "csv",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".zip": "zip",
}


@dataclass(frozen=True)
class Source:
    name: str
    kind: Literal["catalogue", "file", "generated"]
    address: str  # the catalogue's name, an absolute path, a URI, or ROWS:SEED

    def files(self) -> list[Path]:
        if self.kind == "catalogue":
            return [fetch(catalogue().data[self.address])]
        return data_files(place(self.address)) if self.kind == "file" else []


def file_format(path: Place) -> str | None:
    return FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def is_shard(parts: Sequence[str]) -> bool:
    """Whether the file at this path in a folder or an archive holds data."""
    aside = any(part.lower().startswith((".", "_", "readme", "licen")) for part in parts)
    return not aside and bool(file_format(Path(parts[-1])))


def data_files(path: Place) -> list[Path]:
    """The file itself, or the shards in a folder, on this machine's disk."""
    return [local_copy(file) for file in _listed(path)]


def _listed(path: Place) -> list[Place]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    found: Iterable[Place] = path.contents() if isinstance(path, S3Path) else path.rglob("*")
    shards = [file for file in found if is_shard(str(file).removeprefix(f"{path}/").split("/"))]
    files = sorted(shards, key=str) if path.is_dir() else [path] * bool(file_format(path))
    if not files:
        raise InputError(f"{path}: expected files that end in {', '.join(FORMATS)}, gzipped or not.")
    return files


def find_source(data: str | Path) -> Source:
    data, names = str(data), catalogue().data
    if data in names:
        return Source(data, "catalogue", data)
    if match := re.fullmatch(r"generated:(\d+)(?::(\d+))?", data):
        rows, seed = int(match[1]), int(match[2] or 0)
        return Source(f"generated-{rows}-{seed}", "generated", f"{rows}:{seed}")
    path = place(data)
    if not path.exists() and re.fullmatch(r"\w+", data):
        raise InputError(f"{data} is not a file: {unknown('data set', data, names)}")
    _listed(path)
    extensions = "|".join(map(re.escape, [*FORMATS, ".gz"]))
    # The name becomes a folder's, so it must not be empty or made of dots.
    name = re.sub(f"({extensions})+$", "", path.name, flags=re.IGNORECASE).lstrip(".") or "data"
    return Source(name, "file", str(path))


def find_sources(data: Iterable[str | Path]) -> list[Source]:
    """The distinct sources, with a number after any name that would otherwise be shared."""
    found: dict[str, Source] = {}
    for source in dict.fromkeys(map(find_source, data)):
        name, copies = source.name, 1
        while name.lower() in found:
            copies += 1
            name = f"{source.name}-{copies}"
        found[name.lower()] = replace(source, name=name)
    return list(found.values())
