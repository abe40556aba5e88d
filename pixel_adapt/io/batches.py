"""One output per input image, without losing a file or stopping at a damaged one."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pixel_adapt.errors import InputError, first_few
from pixel_adapt.io.digests import file_digest
from pixel_adapt.io.image_sets import find_images_and_videos, matching, outside_folders
from pixel_adapt.io.images import read_stamp
from pixel_adapt.io.provenance import Provenance, place_of
from pixel_adapt.io.video import is_video, read_comment
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import map_in_threads


class Batch:
    """A command's input images, and which outputs it may replace: its own, made from the same files."""

    def __init__(
        self,
        command: str,
        source: Path,
        output: Path,
        settings: object = None,
        patterns: Sequence[str] = (),
        skipped_folders: Collection[str] = (),
    ) -> None:
        if output.exists() and not output.is_dir():
            raise InputError(f"The output {output} is a file. Give a folder.")
        paths = (
            [source] if source.is_file() else outside_folders(_images_outside(source, output), source, skipped_folders)
        )
        paths = matching(paths, patterns, "--match")
        contents = dict(zip(paths, console.track(map_in_threads(_content, paths), "Reading", len(paths)), strict=True))
        self.origins = {
            path: Provenance.of(command, settings, contents[path], source, path, output)
            for path in _without_own_outputs(command, source, contents)
        }
        self.names = _output_names(self.origins, source.parent if source.is_file() else source)
        """Each input's PNG name below the output: the same sub-folders and stem."""

    def check_outputs(self, folders: Iterable[Path]) -> None:
        """Raise unless each output may be written in each folder."""
        self.check_files({folder / name: path for folder in folders for path, name in self.names.items()})

    def check_files(self, wanted: dict[Path, Path]) -> None:
        """Raise unless each of these outputs may be written from its input."""
        stamps, others = _stamps(self.names, wanted), []
        for destination, stamp in stamps.items():
            path, earlier = wanted[destination], Provenance.from_stamp(stamp)
            if not (earlier and earlier.has_input_of(self.origins[path])):
                others.append(destination)
        _refuse_other_inputs(others)

    def is_up_to_date(self, path: Path, destination: Path) -> bool:
        return self.origins[path].repeats(Provenance.from_stamp(read_stamp(destination)))


def refuse_to_overwrite(destinations: Iterable[Path], own_stamp: str) -> None:
    """Raise unless every destination is free, or is an image of ours with this stamp."""
    _refuse_other_inputs([path for path, stamp in _stamps([], destinations).items() if stamp != own_stamp])


def refuse_foreign_files(paths: Collection[Path]) -> None:
    if paths:
        raise InputError(
            f"The output would overwrite {first_few(paths, 3)}, which pixel-adapt did not write. "
            "Choose another output folder."
        )


def report_failures(failures: Iterable[InputError | None], total: int) -> None:
    """Run through a batch's outcomes, then raise one error that names every image that failed."""
    if messages := [f"\n  {failure}" for failure in failures if failure]:
        raise InputError(f"{len(messages)} of {total} images failed; the others were written.{''.join(messages)}")


def _images_outside(source: Path, output: Path) -> list[Path]:
    paths = find_images_and_videos(source, "The input")
    if videos := list(filter(is_video, paths)):
        problem = f"{source} holds videos, such as {videos[0]}. They are not read from a folder"
        if len(videos) == len(paths):
            raise InputError(f"{problem}. For predict, give one video at a time.")
        console.warn(f"{problem}.")
        paths = [path for path in paths if not is_video(path)]
    if source.resolve() not in output.resolve().parents:
        return paths
    inner = source / output.resolve().relative_to(source.resolve())
    return [path for path in paths if inner not in path.parents]


def _content(path: Path) -> str:
    """A file that cannot be read is named later, with the damaged ones."""
    with suppress(OSError):
        return file_digest(path)
    return "unreadable"


def _without_own_outputs(command: str, source: Path, contents: dict[Path, str]) -> list[Path]:
    """Without what was made from this very input. Outputs from elsewhere are images like any other."""
    stamps = {path: read_stamp(path) for path in contents if path.suffix == ".png"}
    known = {place_of(source), *map(place_of, contents), *contents.values()}
    has_originals = not all(map(stamps.get, contents))

    def is_own_output(path: Path) -> bool:
        if made := Provenance.from_stamp(stamps.get(path)):
            # Adapted copies are worth predicting on, while masks and overlays serve no command.
            return made.command in (command, "predict") and bool(known & {made.source, made.place, made.content})
        # The stamps of `apply` up to 0.3 name no input.
        return (
            command == "apply"
            and re.fullmatch("[0-9a-f]{64}", stamps.get(path) or "") is not None
            and has_originals
            and path.parent != source
        )

    kept = [path for path in contents if not is_own_output(path)] or list(contents)
    if skipped := sorted(set(contents) - set(kept)):
        console.say(f"Skipping earlier outputs in the input: {first_few(skipped, 2)}")
    return kept


def _output_names(paths: Iterable[Path], root: Path) -> dict[Path, Path]:
    names = {path: path.relative_to(root).with_suffix(".png") for path in paths}
    writers: dict[str, Path] = {}
    for path, name in names.items():
        # macOS and Windows do not tell such names apart.
        other = writers.setdefault(unicodedata.normalize("NFC", str(name)).casefold(), path)
        if other != path:
            raise InputError(f"{other} and {path} would both be written to {name}. Rename one of them.")
    return names


def _stamps(inputs: Iterable[Path], destinations: Iterable[Path]) -> dict[Path, str]:
    """Of the destinations that exist. Raises if one is an input, or is not ours."""
    stamps = {path: _stamp_of(path) for path in destinations if path.exists()}
    places = set(map(place_of, inputs)) if stamps else set()
    if taken := [path for path in stamps if place_of(path) in places]:
        raise InputError(f"The output would overwrite the input {first_few(taken, 1)}. Choose another output folder.")
    refuse_foreign_files([path for path, stamp in stamps.items() if stamp is None])
    return {path: stamp or "" for path, stamp in stamps.items()}


def _stamp_of(path: Path) -> str | None:
    if not is_video(path):
        return read_stamp(path)
    comment = read_comment(path)
    return comment if Provenance.from_stamp(comment) else None


def _refuse_other_inputs(paths: Collection[Path]) -> None:
    if paths:
        raise InputError(
            f"The output would overwrite {first_few(paths, 3)}, made from another input, or by an older version that "
            "did not record its input. Choose another output folder, or delete those files."
        )
