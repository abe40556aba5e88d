"""Scores of adapters and of predictions."""
