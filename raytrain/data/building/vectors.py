"""Pretrained word vectors in GloVe's text format, from a file or by release name."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from raytrain.data.catalogue import catalogue
from raytrain.data.compression import UNREADABLE, open_lines
from raytrain.data.sources.downloads import Downloads
from raytrain.messages import InputError, unknown
from raytrain.storage import file_digest, local_copy, locate


@dataclass(frozen=True)
class VectorFile:
    path: Path
    member: str | None = None

    def read(self, vocabulary: list[str]) -> np.ndarray:
        """A row for each word: its vector, or zeros where the file has none."""
        rows = {word.encode(): row for row, word in enumerate(vocabulary)}
        vectors, number = None, 0
        try:
            with open_lines(self.path, self.member) as lines:
                for number, line in enumerate(lines, 1):
                    word, _, values = line.partition(b" ")
                    if vectors is None:
                        if number == 1 and word.isdigit() and values.strip().isdigit():
                            continue  # word2vec and fastText begin with their sizes
                        vectors = np.zeros((len(rows), len(values.split())), np.float32)
                    if word in rows:
                        vector = np.array(values.split(), np.float32)
                        vectors[rows.pop(word)] = vector.reshape(vectors.shape[1])
        except (*UNREADABLE, ValueError) as error:
            raise InputError(f"{self.path}, line {number}: not a word and its vector ({error}).") from None
        if vectors is None or not vectors.size or not np.isfinite(vectors).all():
            raise InputError(f"{self.path}: expected a word and its finite values on each line.")
        return vectors


def vectors_fingerprint(name: str) -> str:
    """A release never changes, so a cached corpus needs neither its download nor its hash."""
    entry = catalogue().word_vectors.get(name)
    return f"{entry.url} {entry.member}" if entry else file_digest(_own_file(name))


def find_vectors(name: str, downloads: Downloads) -> VectorFile:
    entry = catalogue().word_vectors.get(name)
    return VectorFile(*downloads.member(entry)) if entry else VectorFile(_own_file(name))


def _own_file(name: str) -> Path:
    path = locate(name)
    if not path.is_file():
        releases = catalogue().word_vectors
        raise InputError(f"word_vectors: {name} is not a file: {unknown('release', name, releases)}")
    return local_copy(path)
