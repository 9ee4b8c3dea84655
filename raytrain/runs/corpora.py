"""The corpus of each study, with its model's derived features."""

import os
from concurrent.futures import ThreadPoolExecutor

from raytrain.data.corpus import Corpus
from raytrain.data.prepare import prepare_all
from raytrain.messages import InputError, say
from raytrain.models.registry import model_class
from raytrain.runs.config import Config
from raytrain.runs.plan import Study
from raytrain.runs.spaces import largest_batch
from raytrain.training.features import with_features


def prepare_studies(
    config: Config, studies: list[Study], all_rows: bool = False
) -> tuple[dict[str, Corpus], dict[str, str]]:
    """Each study's corpus, or else why it has none. One broken data set does not stop the others."""
    requests = list(dict.fromkeys((study.source, study.corpus_settings) for study in studies))
    prepared = dict(zip(requests, prepare_all(requests, config.reading, all_rows), strict=True))
    faults = {source: fault for (source, _), fault in prepared.items() if isinstance(fault, InputError)}
    if faults and (all_rows or len(faults) == len({study.source for study in studies})):
        raise next(iter(faults.values()))
    for source, fault in faults.items():
        say(f"Going on without {source.name}: {fault}")
    corpora = {}
    for study in studies:
        corpus = prepared[study.source, study.corpus_settings]
        if study.source not in faults and isinstance(corpus, Corpus):
            study.spec(largest_batch(study.space)).check(corpus, config.workers)
            corpora[study.key] = corpus
    return corpora, {study.key: str(faults[study.source]) for study in studies if study.source in faults}


def add_features(studies: list[Study], corpora: dict[str, Corpus]) -> dict[str, Corpus]:
    """The studies of one model on one corpus share them."""
    keys = {study.key: (study.model, corpora[study.key].metadata.fingerprint) for study in studies}
    distinct = {shared: corpora[key] for key, shared in keys.items()}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        made = pool.map(with_features, [model_class(model) for model, _ in distinct], distinct.values())
        featured = dict(zip(distinct, made, strict=True))
    return {key: featured[shared] for key, shared in keys.items()}
