"""Numba kernels of the stages. They are imported on first use, since Numba is slow to import."""
