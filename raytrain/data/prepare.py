"""Corpora, prepared once and cached by content and settings."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from raytrain.data.build import build_corpus
from raytrain.data.corpus import Corpus
from raytrain.data.downloads import Downloads
from raytrain.data.generate import generate
from raytrain.data.readers import read_reviews
from raytrain.data.sources import Source
from raytrain.data.vectors import find_vectors, vectors_fingerprint
from raytrain.messages import InputError, say
from raytrain.settings import CorpusSettings, Reading
from raytrain.storage import cached, digest, file_digest

# Raise this when the same input would now give another corpus, so that cached ones are not reused.
RECIPE = 2


def prepare(
    source: Source,
    settings: CorpusSettings,
    reading: Reading,
    whole: bool = False,
    downloads: Downloads | None = None,
) -> Corpus:
    downloads, vectors_name = downloads or Downloads(), settings.word_vectors
    files, generated = source.files(downloads), source.kind == "generated"
    content = source.address if generated else sorted(map(file_digest, files))
    shape = settings.model_dump() | {"word_vectors": vectors_name and vectors_fingerprint(vectors_name)}
    # Stored runs know their data by this, so its form never changes.
    fingerprint = digest([1, content, shape, reading.model_dump(), whole])

    def make(folder: Path) -> None:
        notes: list[str] = []
        vectors = find_vectors(vectors_name, downloads) if vectors_name else None
        if generated:
            rows = generate(*map(int, source.address.split(":")))
        else:
            rows = read_reviews(files, reading, notes.append)
        corpus = build_corpus(source.name, rows, settings, fingerprint, generated, whole)
        corpus.facts.notes[:0] = dict.fromkeys(notes)
        replace(corpus, vectors=vectors.read(corpus.words.to_pylist()) if vectors else None).save(folder)

    folder = cached(f"corpora/{fingerprint}-{RECIPE}", make, "corpus.json")
    corpus = Corpus.load(folder, f"Remove {folder}, and it will be prepared again.")
    for note in [] if whole else corpus.facts.notes:
        say(f"{source.name}: {note.rstrip('.')}.")
    return corpus


def prepare_all(
    requests: Sequence[tuple[Source, CorpusSettings]], reading: Reading
) -> list[Corpus | InputError]:
    """Each corpus or its fault, prepared side by side: reading and tokenising run outside Python's lock."""

    def attempt(request: tuple[Source, CorpusSettings]) -> Corpus | InputError:
        try:
            return prepare(request[0], request[1], reading, downloads=downloads)
        except InputError as fault:
            return fault

    with ThreadPoolExecutor(max(os.cpu_count() or 1, 4)) as pool, closing(Downloads()) as downloads:
        return list(pool.map(attempt, requests))
