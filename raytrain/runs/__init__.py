"""What a sweep is to do and what it has done: its config, its studies and its records."""
