"""A matrix of runs, each started as a process of its host."""
