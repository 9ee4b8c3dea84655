"""From a table of reviews to a corpus: repeats, the split, tokens and word vectors."""
