"""A run's results as CSV files and in the terminal."""
