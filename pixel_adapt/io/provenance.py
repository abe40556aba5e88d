"""What an output image was made from. It is kept in the PNG's stamp, as digests that name no folder."""

import os
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from pixel_adapt.io.digests import digest


@dataclass(frozen=True)
class Provenance:
    command: str
    settings: str
    content: str
    """The input file's SHA-256."""
    source: str
    """The folder or file that the command was given."""
    place: str
    route: str
    """From the output to the input file. It stays the same when a whole project moves."""

    @classmethod
    def of(cls, command: str, settings: object, content: str, source: Path, path: Path, output: Path) -> "Provenance":
        route = os.path.relpath(os.path.realpath(path), os.path.realpath(output))
        return cls(command, digest(settings)[:16], content, place_of(source), place_of(path), digest(route)[:16])

    @classmethod
    def from_stamp(cls, stamp: str | None) -> "Provenance | None":
        words = (stamp or "").split()
        return cls(*words) if len(words) == len(fields(cls)) else None

    @property
    def stamp(self) -> str:
        return " ".join(astuple(self))

    def has_input_of(self, other: "Provenance") -> bool:
        """Whether both come from one file, which may have been either moved or edited."""
        is_same = self.content == other.content or self.place == other.place or self.route == other.route
        return self.command == other.command and is_same

    def repeats(self, earlier: "Provenance | None") -> bool:
        """Whether this would give the earlier output again."""
        return earlier is not None and (earlier.settings, earlier.content) == (self.settings, self.content)


def place_of(path: Path) -> str:
    return digest(os.path.realpath(path))[:16]
