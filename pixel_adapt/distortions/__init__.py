"""The imaging chain: stages with known parameters, and the specs that name them."""
