"""The settings of one training, which `--set` can name, and of reading its data."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from raytrain.messages import InputError, unknown

MAX_BATCH_WORDS = 50_000_000  # over 300 times the default
TowerKind = Literal["cnn", "lstm", "gru", "tfidf", "id"]


class Checked(BaseModel):
    """Values from a user, where an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def check(cls, values: Mapping[str, Any], place: str = "") -> Self:
        """Validates `values`; `place` goes before the key in an error."""
        for key in values:
            if key not in cls.model_fields:
                raise InputError(place + unknown("key", str(key), cls.model_fields))
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = error.errors()
            fault = next((f for f in faults if f["type"] == "extra_forbidden"), faults[0])
            key = ".".join(map(str, fault["loc"]))
            cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
            raise InputError(f"{place}{key} = {fault['input']!r}: {cause}.") from None


class Reading(Checked):
    """How to read a file whose layout is not recognised by itself."""

    columns: dict[str, str] = Field(default_factory=dict)
    encoding: str | None = None
    skip_bad_rows: bool = False


class CorpusSettings(Checked):
    """The settings that shape a prepared corpus. They are the same for every trial of a study."""

    split: Literal["random", "last", "users"] | None = None  # none: the `split` column, or else random
    split_seed: int = Field(0, ge=0, lt=2**32)
    max_words: int = Field(60, ge=1, le=10_000)
    shuffle_reviews: bool = False  # deals the texts out to other rows, to see whether they help
    word_vectors: str | None = None  # a file or a GloVe release; none: learned from scratch

    @field_validator("word_vectors")
    @classmethod
    def _none_is_no_file(cls, value: str | None) -> str | None:
        return None if value in ("", "none") else value


class Settings(CorpusSettings):
    batch_size: int = Field(128, ge=1, le=1_000_000)  # over all workers together
    learning_rate: float = Field(0.001, gt=0)
    weight_decay: float = Field(1e-6, ge=0)
    optimiser: Literal["adam", "rmsprop"] = "adam"
    dropout: float = Field(0.2, ge=0, lt=1)
    epochs: int = Field(20, ge=1)
    patience: int = Field(3, ge=1)  # epochs without a better validation error before training stops
    seed: int = Field(0, ge=0, lt=2**32)
    factors: int = Field(16, ge=1, le=4096)
    pointers: int = Field(3, ge=1, le=100)
    pointer_noise: float = Field(1.0, ge=0)  # scale of the Gumbel noise in training
    max_reviews: int = Field(20, ge=1, le=1000)
    document_words: int = Field(500, ge=1, le=100_000)
    word_dim: int = Field(50, ge=1, le=4096)
    filters: int = Field(50, ge=1, le=4096)  # or a recurrent tower's units
    filter_width: int = Field(3, ge=1, le=100)
    stride: int = Field(1, ge=1)
    user_tower: TowerKind = "cnn"
    item_tower: TowerKind = "cnn"
    tower_size: int = Field(32, ge=1, le=4096)  # of the dense layer that ends a tower
    freeze_words: bool = False

    def check_batch(self) -> None:
        if (words := self.batch_size * self.max_reviews * self.max_words) > MAX_BATCH_WORDS:
            limit = f"the limit is {MAX_BATCH_WORDS:,}"
            raise InputError(
                f"batch_size x max_reviews x max_words is {words:,}, and {limit}. Lower one of them."
            )

    @property
    def corpus(self) -> CorpusSettings:
        return CorpusSettings(**self.model_dump(include=set(CorpusSettings.model_fields)))
