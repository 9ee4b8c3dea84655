"""The sections of the report. Each is a function of the run's groups of studies."""
