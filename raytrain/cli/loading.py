"""The model that a command is asked to use."""

from raytrain.inference.saved import SavedModel, load
from raytrain.settings import Reading


def model_with_reviews(
    model: str, reviews: list[str] | None, reading: Reading, skip_bad_rows: bool
) -> SavedModel:
    """Only the reviews' bad rows may be skipped: every pair or user that is asked for gets an answer."""
    saved, lenient = load(model), reading.model_copy(update={"skip_bad_rows": skip_bad_rows})
    return saved.with_reviews(reviews, lenient) if reviews else saved
