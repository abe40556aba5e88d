"""Rendered street scenes in the Cityscapes layout."""
