"""All that imports Ray: start-up, sharding, DDP and the search."""
