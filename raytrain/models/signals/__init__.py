"""What the ranker knows of a candidate: the item graph, and the signals that are read from it."""
