"""What runs of both hosts share: the cache, the run folder and its record."""
