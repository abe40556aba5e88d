"""Filling a template. All text is escaped, and pictures are embedded."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image

from pixel_adapt.io.atomic import write_text
from pixel_adapt.io.ownership import refuse_foreign_text
from pixel_adapt.io.privacy import shareable

_START = (
    '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<meta name="generator" content="pixel-adapt">'
)
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["shareable"] = shareable

# Labels may be users' text, in which a $ is not TeX.
plain_text = rc_context({"text.parse_math": False})


def check_free(path: Path) -> None:
    refuse_foreign_text(path, _START)


def write_page(path: Path, template: str, **values: Any) -> None:
    check_free(path)
    write_text(path, _TEMPLATES.get_template(template).render(**values))


def embedded(picture: np.ndarray | Figure) -> str:
    """A PNG as an address that holds it."""
    data = io.BytesIO()
    if isinstance(picture, Figure):
        picture.savefig(data, format="png", dpi=110)
    else:
        Image.fromarray(picture).save(data, "PNG")
    return f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"
