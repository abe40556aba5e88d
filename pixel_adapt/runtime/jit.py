"""Compiling with Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compiled on first use, without the interpreter lock. It is kept on disk if Numba finds a folder to write to."""
    try:
        return njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # a read-only install with no home folder
        return njit(function, nogil=True, error_model="numpy")
