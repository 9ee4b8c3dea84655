"""Tables and progress, made from a run's records."""
