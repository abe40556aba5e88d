"""Fitting an adapter. `registry.METHODS` names each method."""
