"""One output per input image, without losing a file or stopping at a damaged one."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

from pixel_adapt.errors import InputError, first_few
from pixel_adapt.io.image_sets import find_images
from pixel_adapt.io.images import read_stamp


def plan_outputs(source: Path, output: Path) -> dict[Path, Path]:
    """Map each input image to its PNG name relative to `output`: the same sub-folders and stem."""
    if output.exists() and not output.is_dir():
        raise InputError(f"The output {output} is a file. Give a folder.")
    if source.is_file():
        return {source: Path(source.name).with_suffix(".png")}
    paths = find_images(source, "The input")
    if source.resolve() in output.resolve().parents:
        inner = source / output.resolve().relative_to(source.resolve())
        paths = [path for path in paths if inner not in path.parents]
    plan = {path: path.relative_to(source).with_suffix(".png") for path in paths}
    writers: dict[str, Path] = {}
    for path, name in plan.items():
        # macOS and Windows do not tell such names apart.
        other = writers.setdefault(unicodedata.normalize("NFC", str(name)).casefold(), path)
        if other != path:
            raise InputError(f"{other} and {path} would both be written to {name}. Rename one of them.")
    return plan


def refuse_to_overwrite(inputs: Iterable[Path], destinations: Iterable[Path]) -> None:
    """Raise unless every destination is free or holds an earlier output that is not also an input."""
    existing = [path for path in destinations if path.exists()]
    real_inputs = {path.resolve() for path in inputs} if existing else set()
    if taken := [path for path in existing if path.resolve() in real_inputs]:
        raise InputError(f"The output would overwrite the input {first_few(taken, 1)}. Choose another output folder.")
    if taken := [path for path in existing if read_stamp(path) is None]:
        raise InputError(
            f"The output would overwrite {first_few(taken, 3)}, which pixel-adapt did not write. "
            "Choose another output folder."
        )


def report_failures(failures: Iterable[InputError | None], total: int) -> None:
    """Run through a batch's outcomes, then raise one error that names every image that failed."""
    if messages := [f"\n  {failure}" for failure in failures if failure]:
        raise InputError(f"{len(messages)} of {total} images failed; the others were written.{''.join(messages)}")
