"""Labelled datasets from the config alone."""
