"""`pixel-adapt predict` with the network for skies, whose time does not depend on its weights. On all cores."""

from benchmarks.speed.material import Material
from benchmarks.speed.measuring import command, row, table
from pixel_adapt.synthetic.skies.render import render_sky

# Height, width, and the frames of a short and of a long call
CASES = [(450, 480, 10, 310), (3000, 3000, 2, 12)]


def run(material: Material) -> None:
    folder, skies = material.folder / "station", {"type": "SyntheticSkyDataset", "view": "all-sky", "count": 50}
    adapt = {"scenario": "baseline", "source": {"train": skies}}
    (config := material.folder / "station.py").write_text(f"shipped_base = 'base_skies.py'\nadapt = {adapt}")
    command(
        "train-seg",
        config,
        "--cfg-options",
        f"work_dir={folder}",
        "train_cfg.max_iters=1",
        "model.backbone.init_cfg=None",
    )
    table("`pixel-adapt predict` on skies", "", "Frames a second", "Start-up, seconds", "Peak MB")
    for height, width, *counts in CASES:
        frames = material.save(f"sky {height}", [render_sky(0, height, width, "all-sky")[0]])
        for count in counts:
            (frames / str(count)).mkdir()
            for number in range(count):
                (frames / f"{count}/{number}.png").hardlink_to(frames / "0.png")
        for option in ("--no-pictures", "--pictures"):
            (short, _), (long, memory) = (
                command(
                    "predict", folder, "--input", frames / str(count), "--output", frames / f"{count}{option}", option
                )
                for count in counts
            )
            each = (long - short) / (counts[1] - counts[0])
            row(f"{width}×{height}, `{option}`", 1 / each, short - counts[0] * each, memory)
