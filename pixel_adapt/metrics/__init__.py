"""Measures of images and of predictions: gaps, fidelity, IoU, cloud cover and the bootstrap."""
