"""The `compact` method: a small stochastic generator, fast enough to run in a data loader."""
