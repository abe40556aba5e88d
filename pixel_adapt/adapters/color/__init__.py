"""Adapters that change colour alone, as a 3D lookup table (LUT) for each image."""
