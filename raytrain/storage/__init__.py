"""Where results are kept, on a disk or in S3, and how they are written whole or not at all."""

from raytrain.storage.cache import cached, digest, file_digest, is_cached, local_copy
from raytrain.storage.disks import temporary_folder
from raytrain.storage.locks import locked
from raytrain.storage.manifests import (
    VERSION,
    DamagedError,
    check_replaceable,
    is_manifest,
    naming_damage,
    read_manifest,
    write_manifest,
)
from raytrain.storage.places import Place, cache_folder, default_folder, output_place, place
from raytrain.storage.writing import remove, staged, write

__all__ = [
    "VERSION",
    "DamagedError",
    "Place",
    "cache_folder",
    "cached",
    "check_replaceable",
    "default_folder",
    "digest",
    "file_digest",
    "is_cached",
    "is_manifest",
    "local_copy",
    "locked",
    "naming_damage",
    "output_place",
    "place",
    "read_manifest",
    "remove",
    "staged",
    "temporary_folder",
    "write",
    "write_manifest",
]
