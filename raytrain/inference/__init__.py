"""A trained model: its folder, and predictions from it."""
