"""Where results are kept, on a disk or in S3, and how they are written whole or not at all."""

from raytrain.storage.cache import cached, digest, file_digest, local_copy
from raytrain.storage.locks import locked
from raytrain.storage.manifests import VERSION, check_replaceable, read_manifest, undamaged, write_manifest
from raytrain.storage.places import Place, cache_folder, default_folder, lasting, place
from raytrain.storage.writing import remove, staged, write

__all__ = [
    "VERSION",
    "Place",
    "cache_folder",
    "cached",
    "check_replaceable",
    "default_folder",
    "digest",
    "file_digest",
    "lasting",
    "local_copy",
    "locked",
    "place",
    "read_manifest",
    "remove",
    "staged",
    "undamaged",
    "write",
    "write_manifest",
]
