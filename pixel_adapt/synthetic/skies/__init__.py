"""Rendered skies with exact cloud masks."""
