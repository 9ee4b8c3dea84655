"""Ratings for files of pairs, of any size, a block at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from raytrain.data.blocks import BlockMap
from raytrain.data.reading.readers import map_ids
from raytrain.inference.predictions import PAIR, predictions
from raytrain.inference.predictor import Predictor
from raytrain.inference.tables import TableWriter
from raytrain.messages import Progress, say
from raytrain.settings import ReadOptions
from raytrain.storage import Location


def score_files(
    predictor: Predictor,
    files: Sequence[Location],
    reading: ReadOptions,
    out: TableWriter,
    block_map: BlockMap,
) -> None:
    """The blocks do not depend on where they are scored, so neither does any digit of the output."""
    counts, progress = Counter[str](), Progress()
    work = partial(_scored, replace(predictor, corpus=predictor.corpus.keeping()), out)

    def parts() -> Iterator[Any]:
        for part, own_counts in map_ids(files, reading, PAIR, work, block_map):
            counts.update(own_counts)
            progress(f"{counts['rows']:,} rows scored")
            yield part

    with threadpool_limits(1):  # which puts the limit back afterwards
        out.write_encoded(parts())
    if counts["user"] or counts["item"]:
        say(
            "{rows:,} rows: {user:,} with an unseen user and {item:,} with an unseen item.".format_map(counts)
        )


def _scored(predictor: Predictor, out: TableWriter, pairs: pd.DataFrame) -> tuple[Any, dict[str, int]]:
    # The other cores have blocks of their own, and a sum over more threads would be rounded differently.
    torch.set_num_threads(1)
    threadpool_limits(1)
    found = predictions(predictor, pairs)
    counts = {"rows": len(found), "user": found.unseen_user.sum(), "item": found.unseen_item.sum()}
    return out.encoded(found), counts
