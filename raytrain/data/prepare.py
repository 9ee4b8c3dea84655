"""Corpora, prepared once and cached by content and settings."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from raytrain.data.building.build import build_corpus
from raytrain.data.building.vectors import find_vectors, vectors_fingerprint
from raytrain.data.corpus import Corpus
from raytrain.data.reading.placeholders import screened
from raytrain.data.reading.readers import read_reviews
from raytrain.data.sources.downloads import Downloads
from raytrain.data.sources.generate import generate
from raytrain.data.sources.resolve import Source
from raytrain.messages import InputError, say
from raytrain.settings import CorpusSettings, ReadOptions
from raytrain.storage import cached, digest

# Raise this when the same input would now give another corpus, so that cached ones are not reused.
RECIPE = 3


def fingerprint_of(
    source: Source,
    settings: CorpusSettings,
    reading: ReadOptions,
    downloads: Downloads,
    all_rows: bool = False,
) -> str:
    """Stored runs know their data by this, so its form never changes."""
    vectors = settings.word_vectors and vectors_fingerprint(settings.word_vectors)
    shape = settings.identity() | {"word_vectors": vectors}
    return digest([1, source.content(downloads), shape, reading.identity(), all_rows])


def prepare(
    source: Source,
    settings: CorpusSettings,
    reading: ReadOptions,
    all_rows: bool = False,
    downloads: Downloads | None = None,
) -> Corpus:
    """With `all_rows`, as for a refit, every row is a training row."""
    downloads, generated = downloads or Downloads(), source.kind == "generated"
    fingerprint = fingerprint_of(source, settings, reading, downloads, all_rows)

    def make(folder: Path) -> None:
        notes: list[str] = []
        vectors = find_vectors(settings.word_vectors, downloads) if settings.word_vectors else None
        if generated:
            rows = generate(*map(int, source.address.split(":")))
        else:
            rows = read_reviews(source.files(downloads, note=lambda _: None), reading, notes.append)
            rows = screened(source.name, rows, reading, notes.append)
        corpus = build_corpus(source.name, rows, settings, fingerprint, generated, all_rows, reading)
        corpus.metadata.notes[:0] = dict.fromkeys(notes)
        replace(corpus, vectors=vectors.read(corpus.words.to_pylist()) if vectors else None).save(folder)

    folder = cached(f"corpora/{fingerprint}-{RECIPE}", make, "corpus.json")
    corpus = Corpus.load(folder, f"Remove {folder}, and it will be prepared again.")
    metadata = corpus.metadata
    scale = f"The ratings go from {metadata.lowest:g} to {metadata.highest:g}"
    scale += f", with a training mean of {metadata.mean:.4f}"
    for note in [] if all_rows else [*metadata.notes, scale]:
        say(f"{source.name}: {note.rstrip('.')}.")
    return corpus


def prepare_all(
    requests: Sequence[tuple[Source, CorpusSettings]], reading: ReadOptions, all_rows: bool = False
) -> list[Corpus | InputError]:
    """Each corpus or its error, prepared in threads: reading and tokenising release the GIL."""

    def attempt(request: tuple[Source, CorpusSettings]) -> Corpus | InputError:
        try:
            return prepare(request[0], request[1], reading, all_rows, downloads)
        except InputError as fault:
            return fault

    with ThreadPoolExecutor(max(os.cpu_count() or 1, 4)) as pool, Downloads() as downloads:
        return list(pool.map(attempt, requests))
