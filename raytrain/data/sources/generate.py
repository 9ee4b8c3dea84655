"""Generated reviews of any size, for the demo, the tests and the benchmarks.

A rating is a user's leniency, an item's quality, their shared tastes and noise. Its text names the
item's topic and the user's, and has words of praise or blame that follow the opinion behind the stars.

Users choose items by popularity alone, unless they have `tastes`: then each mostly chooses from one genre.
"""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from raytrain.messages import InputError

MIN_ROWS, MAX_ROWS = 20, 200_000_000
TOPICS, TOPIC_WORDS, COMMON_WORDS = 8, 40, 30_000
MOODS = (
    "awful broken useless refund junk terrible",
    "poor flimsy disappointing weak annoying overpriced",
    "okay average fair passable plain ordinary",
    "good solid nice decent pleased useful",
    "excellent perfect superb love wonderful flawless",
)
_STAR_SHARES = (0.03, 0.04, 0.09, 0.22, 0.62)
GENRE_ITEMS, OWN_GENRE_SHARE = 30, 0.7
_BLOCK = 50_000


def generate(rows: int, seed: int = 0, tastes: bool = False) -> pd.DataFrame:
    """A table of `rows` reviews, each of a distinct (user, item)."""
    return pd.concat(generate_blocks(rows, seed, tastes), ignore_index=True)


def generate_blocks(rows: int, seed: int = 0, tastes: bool = False) -> Iterator[pd.DataFrame]:
    if not MIN_ROWS <= rows <= MAX_ROWS:
        raise InputError(f"generated:{rows}: a generated corpus has {MIN_ROWS} to {MAX_ROWS:,} rows.")
    rng = np.random.default_rng(seed)
    users, items = max(rows // 8, 12), max(rows // 16, 12)
    genres = max(items // GENRE_ITEMS, 1) if tastes else 1
    user, item = _pairs(rng, rows, users, items, genres)
    user_topic, item_topic = rng.integers(TOPICS, size=users)[user], rng.integers(TOPICS, size=items)[item]
    if genres > 1:
        user_topic, item_topic = user % genres % TOPICS, item * genres // items % TOPICS
    opinion = rng.normal(0, 0.55, users)[user] + rng.normal(0, 0.55, items)[item]
    opinion += 0.8 * (user_topic == item_topic)
    stars = _levels(opinion + rng.normal(0, 0.7, rows), np.cumsum(_STAR_SHARES)[:-1])
    mood = _levels(opinion + rng.normal(0, 0.3, rows), np.arange(1, 5) / 5)
    blocks = [slice(start, start + _BLOCK) for start in range(0, rows, _BLOCK)]
    lexicon, text_rng = _lexicon(), deepcopy(rng)
    for block in blocks:  # the times are drawn after all the texts
        _word_draws(rng, len(mood[block]))
    time = rng.integers(1_200_000_000, 1_400_000_000, rows).astype(float)
    for block in blocks:
        yield pd.DataFrame(
            {
                "user": "generated-user-" + pd.Series(user[block]).astype(str),
                "item": "generated-item-" + pd.Series(item[block]).astype(str),
                "rating": stars[block] + 1.0,
                "text": _texts(
                    text_rng, lexicon, mood[block], user_topic[block], item_topic[block]
                ).to_pandas(),
                "time": time[block],
            }
        )


def _pairs(
    rng: np.random.Generator, rows: int, users: int, items: int, genres: int
) -> tuple[np.ndarray, np.ndarray]:
    """A genre is a run of items."""
    activity, popularity = rng.lognormal(0, 0.7, users), rng.lognormal(0, 1.0, items)
    pairs = np.empty(0, np.int64)
    while len(pairs) < rows:
        user = rng.choice(users, rows, p=activity / activity.sum())
        item = rng.choice(items, rows, p=popularity / popularity.sum())
        if genres > 1:
            cumulative = np.append(0, popularity.cumsum())
            edges = cumulative[-(-np.arange(genres + 1) * items // genres)]
            own = (
                cumulative.searchsorted(rng.uniform(edges[user % genres], edges[user % genres + 1]), "right")
                - 1
            )
            item = np.where(rng.random(rows) < OWN_GENRE_SHARE, own, item)
        pairs = pd.unique(np.concatenate([pairs, user * items + item]))
    return np.divmod(pairs[:rows], items)


def _levels(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.digitize(values, np.quantile(values, shares))


def _lexicon() -> pa.Array:
    """The mood words, then made-up words for the topics and for everything else."""
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    made_up = [a + b + c for a in syllables[:8] for b in syllables for c in syllables]
    return pa.array(" ".join(MOODS).split() + made_up[: TOPICS * TOPIC_WORDS + COMMON_WORDS])


def _word_draws(rng: np.random.Generator, reviews: int) -> tuple[np.ndarray, np.ndarray]:
    """Each review's length, and two random numbers for each word."""
    # As in Amazon's reviews: 55 words at the median, and a long tail.
    lengths = rng.lognormal(np.log(55), 1.0, reviews).clip(1, 3000).astype(int)
    return lengths, rng.random((2, lengths.sum()))


def _texts(
    rng: np.random.Generator,
    lexicon: pa.Array,
    mood: np.ndarray,
    user_topic: np.ndarray,
    item_topic: np.ndarray,
) -> pa.Array:
    lengths, (kind, draw) = _word_draws(rng, len(mood))
    review = np.repeat(np.arange(len(mood)), lengths)
    per_mood = len(MOODS[0].split())
    topic = np.where(kind < 0.16, user_topic[review], item_topic[review])
    topic_start = len(MOODS) * per_mood
    common_start = topic_start + TOPICS * TOPIC_WORDS
    words = np.select(
        [kind < 0.1, kind < 0.25],
        [(mood[review] + draw) * per_mood, topic_start + (topic + draw) * TOPIC_WORDS],
        common_start + COMMON_WORDS**draw - 1,  # Zipf's law
    ).astype(np.int32)
    offsets = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, lexicon.take(words)), " ")
