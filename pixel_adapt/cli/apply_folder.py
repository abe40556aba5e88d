"""Write adapted copies of a folder of images."""

from contextlib import nullcontext
from pathlib import Path

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.networks.base import GeneratorAdapter
from pixel_adapt.errors import InputError
from pixel_adapt.io.batches import plan_outputs, refuse_to_overwrite, report_failures
from pixel_adapt.io.digests import digest, file_digest, seed_for
from pixel_adapt.io.images import read_image, read_stamp, write_png
from pixel_adapt.runtime import console
from pixel_adapt.runtime.devices import choose_device
from pixel_adapt.runtime.threads import libraries_on_one_thread, map_in_threads
from pixel_adapt.version import __version__


def apply_to_files(adapter: Adapter, source: Path, output: Path, seed: int, device: str = "auto") -> int:
    """Adapt each image into a PNG, keeping those that are up to date. Returns the number of images."""
    plan = plan_outputs(source, output)
    refuse_to_overwrite(plan, (output / name for name in plan.values()))
    fingerprint = adapter.fingerprint()
    if isinstance(adapter, GeneratorAdapter):
        adapter = adapter.to(choose_device(device))

    def convert(path: Path) -> InputError | None:
        name = plan[path]
        try:
            content = file_digest(path)
        except OSError as error:
            return InputError(f"{path} cannot be read ({error.strerror}).")
        stamp = digest([__version__, fingerprint, seed, content])
        try:
            if read_stamp(output / name) != stamp:
                image_seed = seed_for(seed, name.with_suffix("").as_posix())
                write_png(output / name, adapter(read_image(path), image_seed), stamp)
        except InputError as error:
            return error if str(path) in str(error) else InputError(f"{path}: {error}")
        return None

    # A generator takes one image at a time, and torch spreads that over the cores.
    with nullcontext() if isinstance(adapter, GeneratorAdapter) or len(plan) == 1 else libraries_on_one_thread():
        report_failures(console.track(map_in_threads(convert, plan), "Adapting", len(plan)), len(plan))
    return len(plan)
