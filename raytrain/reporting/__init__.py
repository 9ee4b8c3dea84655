"""Tables, progress, the report and the dashboard, made from a run's records."""
