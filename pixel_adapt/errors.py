"""The error that users can act on."""

import difflib
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """A file, folder or setting is wrong. The message names it and says what to do."""


class FitFailed(InputError):
    """Training went wrong. `last_good` is the adapter of its last good validation, if there was one."""

    def __init__(self, message: str, last_good: Any = None) -> None:
        super().__init__(message)
        self.last_good = last_good


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """An error for a name outside `known`, with the closest one, and all of them unless they are many."""
    by_lower_case = {option.lower(): option for option in known}
    close = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    listed = f" Choose from: {', '.join(by_lower_case.values())}." if len(by_lower_case) <= 30 else ""
    guess = f" Did you mean {by_lower_case[close[0]]}?" if close else ""
    return InputError(f"Unknown {kind} '{name}'.{guess}{listed}")


def first_few(items: Iterable[object], count: int = 5) -> str:
    """A list for a message, cut after `count` items."""
    names = [str(item) for item in items]
    return ", ".join(names[:count]) + (f" and {len(names) - count} more" if len(names) > count else "")
