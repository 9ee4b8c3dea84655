"""The parts of mpcar-plus that are worked out rather than trained."""
