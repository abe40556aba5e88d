"""Seeded, labelled sample data that needs no download."""
