"""The studies' corpora and derived features, each made once, in the background."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Self

from raytrain.background import Background
from raytrain.data.blocks import BlockMap
from raytrain.data.corpus import Corpus
from raytrain.data.prepare import AT_ONCE, Preparer
from raytrain.data.sources.downloads import Downloads
from raytrain.models.registry import model_class
from raytrain.runs.plan import Study
from raytrain.settings import ReadOptions
from raytrain.training.features import Derive, has_features, with_features


class Corpora:
    def __init__(self, reading: ReadOptions, block_map: BlockMap, derive: Derive | None) -> None:
        self.preparer, self.derive = Preparer(reading, block_map, Downloads()), derive
        self.preparing, self.deriving = Background(AT_ONCE), Background(os.cpu_count() or 1)
        self.futures: dict[Any, Future[Corpus]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.deriving, self.preparing, self.preparer.downloads:
            pass  # they end in the reverse order

    def plain(self, study: Study, all_rows: bool = False) -> Future[Corpus]:
        request = study.source, study.corpus_settings, all_rows
        return self._once(request, self.preparing, self.preparer.prepare, *request)

    def with_features(self, study: Study, all_rows: bool = False) -> Future[Corpus]:
        plain, model = self.plain(study, all_rows), model_class(study.model)
        if not has_features(model):
            return plain
        return self._once(
            (plain, model), self.deriving, lambda: with_features(model, plain.result(), self.derive)
        )

    def _once(
        self, key: Any, pool: Background, make: Callable[..., Corpus], *arguments: Any
    ) -> Future[Corpus]:
        if key not in self.futures:
            self.futures[key] = pool.submit(make, *arguments)
        return self.futures[key]
