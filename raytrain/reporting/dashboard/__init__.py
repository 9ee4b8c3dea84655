"""A run's trials in Optuna's dashboard."""
