"""From a file of any supported kind to a checked table of reviews."""
