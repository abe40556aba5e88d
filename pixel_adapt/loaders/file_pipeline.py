"""Passing an image in memory to a host's test pipeline, which starts by reading a file."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

Result = TypeVar("Result")


def through_file(pipeline: Callable[[str], Result], image: np.ndarray) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(image).save(path := Path(folder, "image.bmp"))
        return pipeline(str(path))
