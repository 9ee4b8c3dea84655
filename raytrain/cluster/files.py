"""The files of the driver's cache, on any node. A node fetches each one once, when it first needs it."""

from collections import deque
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import ray

from raytrain.storage import cache_entry, cached_on_disk, digest, signature
from raytrain.storage.s3 import S3Path

_PART_BYTES, _PARTS_AT_ONCE = 64 * 2**20, 2


def on_this_node() -> dict[str, str]:
    """A label selector."""
    return {"ray.io/node-id": ray.get_runtime_context().get_node_id()}


@dataclass(frozen=True)
class CachedFiles:
    folder: Path  # on the driver's node
    signatures: dict[str, tuple[int, int]]  # by name; they tell whether a node sees these very files
    driver: dict[str, str]
    remote: S3Path | None  # the same folder, if the cache is in S3

    @classmethod
    def of(cls, name: str) -> Self | None:
        """A file of the cache, or those of one of its folders. None if the cache lacks it."""
        local, stored = cache_entry(name)
        if not local.exists():
            return None
        folder, files = (local, list(local.iterdir())) if local.is_dir() else (local.parent, [local])
        remote = (stored if local.is_dir() else stored.parent) if isinstance(stored, S3Path) else None
        return cls(folder, {file.name: signature(file) for file in sorted(files)}, on_this_node(), remote)

    def local_folder(self, without: tuple[str, ...] = ()) -> Path:
        if all(
            (file := self.folder / n).exists() and signature(file) == s for n, s in self.signatures.items()
        ):
            return self.folder
        copy = f"fetched/{self.folder.name}-{digest(self.signatures)}"
        for name in self.signatures.keys() - without:
            cached_on_disk(f"{copy}/{name}", partial(self._fetch, name))
        return cache_entry(copy)[0]

    def _fetch(self, name: str, file: Path) -> None:
        if self.remote and (self.remote / name).is_file():
            (self.remote / name).download(file)
            return
        read, parts = _read.options(label_selector=self.driver), deque[ray.ObjectRef]()
        with file.open("wb") as out:
            for start in range(0, self.signatures[name][0], _PART_BYTES):
                parts.append(read.remote(self.folder / name, start, _PART_BYTES))
                if len(parts) == _PARTS_AT_ONCE:
                    out.write(ray.get(parts.popleft()))
            out.writelines(map(ray.get, parts))


@ray.remote(num_cpus=0)
def _read(file: Path, start: int, size: int) -> bytes:
    with file.open("rb") as content:
        content.seek(start)
        return content.read(size)
