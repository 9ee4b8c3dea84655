"""The parts of mpcar-plus that are computed or solved rather than trained."""
