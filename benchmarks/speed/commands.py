"""The commands, on all cores, with their start-up."""

import shutil

from benchmarks.speed.material import SIZES, Material
from benchmarks.speed.measuring import command, python, row, table
from pixel_adapt import load
from pixel_adapt.adapters.spec import CAMERAS

COPIES = {"256×256": 200, "2048×1024": 20, "24 MP": 1}


def run(material: Material) -> None:
    folder, files = material.folder, {}
    for name in ("camera F", "whole chain", "HEIF", "color-plus", "compact"):
        material.adapters[name].save(files.setdefault(name, folder / f"{name}.safetensors"))
    table("Start-up", "", "Seconds", "Peak MB")
    row("`import pixel_adapt`", *min(python("-c", "import pixel_adapt") for _ in range(3)))
    for name, arguments in {"--help": [], "show": [files["camera F"]]}.items():
        row(f"`pixel-adapt {name}`", *min(command(name, *arguments) for _ in range(3)))

    table("`pixel-adapt fit`, 32 + 32 images", "", "Seconds", "Peak MB")
    output = ["--source", material.source, "--output", folder / "fitted.safetensors"]
    for name in CAMERAS:
        camera = load(f"camera:{name}")
        target = material.save(name, [camera(photo, seed) for seed, photo in enumerate(material.target_photos)])
        row(f"`auto`, camera {name}", *command("fit", *output, "--target", target))
    for method in ("camera", "color-plus", "hsv", "color"):
        row(f"`{method}`, camera F", *command("fit", *output, "--target", target, "--method", method))

    table("`pixel-adapt apply`: seconds, peak MB", "", *(f"{count} of {size}" for size, count in COPIES.items()))
    for size in SIZES:
        (folder / f"many {size}").mkdir()
        for number in range(COPIES[size]):
            (folder / f"many {size}/{number}.png").hardlink_to(material.frame_file(size))
    for name, file in files.items():
        places = [["--input", folder / f"many {size}", "--output", folder / "applied" / size] for size in SIZES]
        row(name, *("{:.1f}, {:.0f}".format(*command("apply", "--adapter", file, *place)) for place in places))
        shutil.rmtree(folder / "applied")
