"""Write docs/api.md from the docstrings. It needs both hosts: python tools/write_api_page.py"""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path

import d2_adapt
import mmseg_adapt
import pixel_adapt

PAGE = Path(__file__).parents[1] / "docs/api.md"
START = "# Python API\n\n`tools/write_api_page.py` makes this page from the docstrings. `help()` also shows examples.\n"
METHODS = ("__call__", "save", "describe")
LOADERS = ("torchvision", "albumentations")


def names() -> Iterator[str]:
    yield from (f"pixel_adapt.{name}" for name in sorted(pixel_adapt.__all__, key=str.swapcase))
    yield from (f"pixel_adapt.Adapter.{name}" for name in METHODS)
    yield from (f"pixel_adapt.loaders.{name}.AdaptImage" for name in LOADERS)
    yield from (f"{plugin.__name__}.{name}" for plugin in (d2_adapt, mmseg_adapt) for name in plugin.__all__)


def entry(name: str) -> str:
    """Without the example. The lines of Args, Returns and Raises become list items."""
    if not callable(thing := pkgutil.resolve_name(name)):
        return ""
    text = inspect.cleandoc(thing.__doc__).partition("\nExample:")[0].replace("``", "`")
    text = re.sub(r"\n {8,}", " ", text)
    text = re.sub(r"^ {4}(\**\w+):", r"- `\1`:", text, flags=re.MULTILINE)
    text = re.sub(r"\n {4}", " ", text)
    return f"\n## `{name}`\n\n{text.strip()}\n"


def page() -> str:
    return START + "".join(map(entry, names()))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
