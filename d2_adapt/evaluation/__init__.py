"""Mask AP, in memory, on any subset and any number of ranks."""
