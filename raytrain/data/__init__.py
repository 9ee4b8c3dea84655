"""From review files to a prepared Corpus."""
