"""Keeping a user's folder names out of what is made to be shared."""

import os
import re
from collections.abc import Mapping
from typing import Any

from pixel_adapt.io.digests import digest
from pixel_adapt.io.text import printable

_AFTER_A_BREAK = r"""(?<![^\s'"`(\[{=,:+])"""
_ROOT = r"(?:(?:~[\w.-]*|(?:\./)?\.\.|[A-Za-z]:)[/\\]|\\\\|/+(?=[^/\s]+(?: [^/\s]+)*/))"
# A folder's name may have a few words. More than that are the sentence that follows a path.
_FOLDER = r"(?:[^/\\\s]+(?: +[^/\\\s]+){0,5}[/\\]+)"
_HOMES = re.compile(r"[/\\](?:home|Users)[/\\]$")


def shareable(value: Any) -> Any:
    """Hide the folders of every path that does not lie below the working folder as it is written.

    A path keeps its last name. The folders above it become a short digest, so different paths stay different.

    Args:
        value: A text, a path, or lists and dictionaries that hold them. Other values pass through.

    Returns:
        The same structure, with paths as texts that any UTF-8 file can hold.

    Example:
        >>> shareable({"error": "/home/ann/data/a.png is empty", "images": "data/night"})
        {'error': '[d1340f]/a.png is empty', 'images': 'data/night'}
    """
    if isinstance(value, Mapping):
        return {shareable(key): shareable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [shareable(item) for item in value]
    return printable(_without_folders(os.fspath(value))) if isinstance(value, str | os.PathLike) else value


def _without_folders(text: str) -> str:
    home = os.path.expanduser("~").rstrip("/")
    if home.count("/") > 0:
        text = re.sub(rf"{_AFTER_A_BREAK}{re.escape(home)}(?![\w-]|\.\w)", "~", text)

    def hide(found: re.Match[str]) -> str:
        folders, name = found.groups()
        return f"[{digest(found[0])[:6]}]" if _HOMES.search(folders) else f"[{digest(folders)[:6]}]/{name}"

    return re.sub(rf"{_AFTER_A_BREAK}({_ROOT}{_FOLDER}*)([^/\\\s]+)", hide, text)
