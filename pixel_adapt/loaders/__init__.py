"""Adapters inside data loaders: what both hosts share, and transforms for other libraries."""
