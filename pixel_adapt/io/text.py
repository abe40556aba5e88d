"""Text that came from file names, which need not be UTF-8."""

import re


def printable(text: str) -> str:
    """The text with each byte that is not UTF-8, such as a Latin-1 letter, spelled out as an escape."""
    return re.sub("[\ud800-\udfff]", lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", text)
