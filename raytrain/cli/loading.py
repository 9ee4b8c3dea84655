"""The model that a command is asked to use."""

from raytrain.inference.folders import read_folder
from raytrain.inference.saved import SavedModel
from raytrain.settings import ReadOptions


def model_with_reviews(
    folder: str, model_class: str | None, reviews: list[str] | None, reading: ReadOptions, skip_bad_rows: bool
) -> SavedModel:
    """Only the reviews' bad rows may be skipped: every pair or user that is asked for gets an answer."""
    contents = read_folder(folder, model_class)
    lenient = reading.model_copy(update={"skip_bad_rows": skip_bad_rows})
    return SavedModel(contents.with_reviews(reviews, lenient) if reviews else contents)
