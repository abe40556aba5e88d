"""Colour changes: the operations, and how one is applied to a frame."""
