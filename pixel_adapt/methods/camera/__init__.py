"""The `camera` method: the whole imaging chain, with parameters estimated from unpaired images."""
