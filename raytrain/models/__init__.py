"""A file for each model, their base classes and shared layers, and the registry of their names."""
