"""Real labelled shifts through `train-seg`: CamVid from day to dusk, and retinas from DRIVE to CHASE and to STARE.

    python benchmarks/field_segmentation.py DATA OUTPUT [SEEDS [SHIFT...]]

DATA holds CamVid/ and retina/, as docs/results.md describes. SEEDS is a list such as 0,1,2. Finished runs are kept.
"""

import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file

from pixel_adapt.experiments.runs.folder import copy_training
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.images import write_png
from pixel_adapt.io.torch_files import save_torch

CAMVID = ["sky", "building", "pole", "road", "pavement", "tree", "sign", "fence", "car", "pedestrian", "cyclist"]
RETINA_WIDTH = 565
SHIFTS = {"dusk": ("day", CAMVID), "chase": ("drive", ["other", "vessel"]), "stare": ("drive", ["other", "vessel"])}
ROWS = ("baseline", "blind", "adapted", "oracle")
CONFIG = """
model = dict(
    type="EncoderDecoder",
    data_preprocessor=dict(
        type="SegDataPreProcessor", mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], bgr_to_rgb=True,
        size=(160, 160),
    ),
    backbone=dict(type="ResNet", depth=18, init_cfg=dict(type="Pretrained", checkpoint={backbone!r})),
    decode_head=dict(
        type="SegformerHead", in_channels=[64, 128, 256, 512], in_index=[0, 1, 2, 3], channels=48,
        num_classes={count}, norm_cfg=dict(type="BN"), loss_decode=dict(type="CrossEntropyLoss", avg_non_ignore=True),
    ),
    test_cfg=dict(mode="whole"),
)
custom_imports, default_scope = dict(imports=["mmseg_adapt"]), "mmseg"
load = [dict(type="LoadImageFromFile"), dict(type="LoadAnnotations")]
crop = [dict(type="RandomCrop", crop_size=(160, 160)), dict(type="RandomFlip", prob=0.5)]
train_pipeline, test_pipeline = [*load, *crop, dict(type="PackSegInputs")], [*load, dict(type="PackSegInputs")]
train_dataloader = dict(batch_size=4, num_workers=0, sampler=dict(type="InfiniteSampler"))
train_cfg = dict(type="IterBasedTrainLoop", max_iters=300, val_interval=1000)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=0.001, weight_decay=0.01),
    paramwise_cfg=dict(custom_keys=dict(head=dict(lr_mult=5))),
)
param_scheduler = [dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=20)]
param_scheduler += [dict(type="PolyLR", by_epoch=False)]
default_hooks = dict(checkpoint=dict(type="CheckpointHook", by_epoch=False, interval=300))
log_processor, randomness, work_dir = dict(by_epoch=False), dict(seed={seed}), {folder!r}
adapt = {adapt!r}
"""


def pairs(data: Path) -> dict[str, list[tuple[Path, Path]]]:
    """A target's first part is unlabelled for the fit, and labelled for the oracle. Its second part is the test."""

    def camvid(split: str, is_dusk: bool) -> list[tuple[Path, Path]]:
        images = [
            one for one in sorted((data / "CamVid" / split).iterdir()) if one.name.startswith("0001TP") == is_dusk
        ]
        return [(image, data / f"CamVid/{split}annot" / image.name) for image in images]

    def retina(images: str, masks: str) -> list[tuple[Path, Path]]:
        return list(zip(*(sorted((data / "retina").glob(pattern)) for pattern in (images, masks)), strict=True))

    sets = {"day": camvid("train", False), "dusk": camvid("train", True), "dusk_test": camvid("test", True)}
    sets["drive"] = retina("DRIVE/images/*", "DRIVE/manual/*")
    for name, patterns in {
        "chase": ("CHASEDB/images/*", "CHASEDB/manual/*1stHO*"),
        "stare": ("STARE/stare-images/*", "STARE/labels-ah/*"),
    }.items():
        found = retina(*patterns)
        sets |= {name: found[: len(found) // 2], f"{name}_test": found[len(found) // 2 :]}
    return sets


def write_set(folder: Path, files: Iterable[tuple[Path, Path]]) -> None:
    for image_path, mask_path in files:
        image, mask = Image.open(image_path).convert("RGB"), Image.open(mask_path).convert("L")
        if "retina" in image_path.parts:
            size = (RETINA_WIDTH, round(RETINA_WIDTH * image.height / image.width))
            image, mask = (one.resize(size, Image.Resampling.BILINEAR) for one in (image, mask))
            labels = (np.asarray(mask) > 127).astype(np.uint8)
        else:
            labels = np.where(np.asarray(mask) < len(CAMVID), mask, 255).astype(np.uint8)
        write_png(folder / "images" / f"{image_path.stem}.png", np.asarray(image))
        write_png(folder / "masks" / f"{image_path.stem}.png", labels)


def run(root: Path, shift: str, row: str, seed: int) -> float:
    (source, classes), folder = SHIFTS[shift], root / f"{shift}/{row}_{seed}"

    def dataset(name: str) -> dict[str, object]:
        return {"images": f"{root}/data/{name}/images", "masks": f"{root}/data/{name}/masks", "classes": classes}

    own = {"adapted": {"images": dataset(shift)["images"]}, "oracle": {"train": dataset(shift)}}.get(row, {})
    adapt = {"source": {"train": dataset(source)}, "target": {"test": dataset(f"{shift}_test"), **own}}
    adapt |= {"train_baseline": False, **({"adapter": "blind"} if row == "blind" else {"scenario": row})}
    if not (folder / "run.json").exists():
        if shift == "stare" and not own:  # the same training as for CHASE
            copy_training(root / f"chase/{row}_{seed}", folder)
        values = {"backbone": str(root / "resnet18.pth"), "folder": str(folder), "count": len(classes)}
        (config := root / "config.py").write_text(CONFIG.format(adapt=adapt, seed=seed, **values))
        subprocess.run([sys.executable, "-m", "pixel_adapt", "train-seg", config, "--resume"], check=True)
    scores = read_record(folder).metrics["target"]
    return scores["classes"]["vessel"]["IoU"] if "vessel" in classes else scores["mIoU"]


def main(data: str, output: str, seeds: str = "0,1,2", *shifts: str) -> None:
    root = Path(output).absolute()
    if not (root / "data").exists():
        save_torch(root / "resnet18.pth", load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
        with atomic_path(root / "data") as folder:
            for name, files in pairs(Path(data)).items():
                write_set(folder / name, files)
    lines = [f"| Target | {' | '.join(ROWS)} |", "|---" * (1 + len(ROWS)) + "|"]
    for shift in shifts or SHIFTS:
        cells = (", ".join(f"{run(root, shift, row, int(seed)):.1f}" for seed in seeds.split(",")) for row in ROWS)
        lines.append(f"| {shift} | {' | '.join(cells)} |")
    print("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
