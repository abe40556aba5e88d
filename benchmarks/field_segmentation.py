"""Labelled shifts through `train-seg`: CamVid from day to dusk, and retinas from DRIVE to CHASE and to STARE.

    python benchmarks/field_segmentation.py DATA OUTPUT [--rows ...] [--shifts ...] [--seeds ...]

DATA holds CamVid/ and retina/, as docs/results.md describes. Finished runs are kept. The shift `vit` is a ViT-Tiny on
CamVid by day, under camera F.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.optim.swa_utils import update_bn

from mmseg_adapt.config import load_config
from mmseg_adapt.host import quiet_host
from mmseg_adapt.models import load_model, score_model
from mmseg_adapt.network import as_network
from mmseg_adapt.plan import make_plan
from pixel_adapt.experiments.runs.folder import FINAL_WEIGHTS, copy_training
from pixel_adapt.experiments.runs.record import RunRecord, read_record
from pixel_adapt.io.atomic import atomic_path, write_text
from pixel_adapt.io.images import write_png
from pixel_adapt.io.pretrained import timm_weights
from pixel_adapt.io.torch_files import save_torch
from pixel_adapt.methods.fitting import as_images

CAMVID = ["sky", "building", "pole", "road", "pavement", "tree", "sign", "fence", "car", "pedestrian", "cyclist"]
RETINA_WIDTH = 565
RETINA = ("drive", ["other", "vessel"])
SHIFTS = {"dusk": ("day", CAMVID), "chase": RETINA, "stare": RETINA, "vit": ("day", CAMVID)}
ROWS: dict[str, dict[str, object]] = {
    "baseline": {"scenario": "baseline"},
    "longer": {"adapter": "identity"},  # as much training as the rows below it get
    "batch-norm": {},  # the baseline, with its norms' statistics estimated again on the target
    "calibrated": {"recipe": "calibrate"},
    "blind": {"adapter": "blind"},
    "adapted": {},
    "oracle": {"scenario": "oracle"},
}
RESNET = {"type": "ResNet", "depth": 18, "num_stages": 3, "strides": (1, 2, 2), "dilations": (1, 1, 1)}
VIT = {"type": "VisionTransformer", "embed_dims": 192, "num_heads": 3, "final_norm": True}
# From timm's names to MMSegmentation's
VIT_NAMES = {
    "blocks": "layers",
    "attn.qkv.": "attn.attn.in_proj_",
    "attn.proj": "attn.attn.out_proj",
    "mlp.fc1": "ffn.layers.0.0",
    "mlp.fc2": "ffn.layers.1",
    "patch_embed.proj": "patch_embed.projection",
    "norm.": "norm1.",
    "norm": "ln",
}
CONFIG = """
model = dict(
    type="EncoderDecoder",
    data_preprocessor=dict(
        type="SegDataPreProcessor", mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], bgr_to_rgb=True,
        size=({side}, {side}),
    ),
    backbone={backbone!r},
    decode_head=dict(
        type="SegformerHead", in_channels={widths}, in_index=[0, 1, 2], channels=48, num_classes={count},
        norm_cfg=dict(type="BN"),
        loss_decode=dict(type="CrossEntropyLoss", avg_non_ignore=True, class_weight={weights}),
    ),
    test_cfg=dict(mode="whole"),
)
custom_imports, default_scope = dict(imports=["mmseg_adapt"]), "mmseg"
load = [dict(type="LoadImageFromFile"), dict(type="LoadAnnotations")]
crop = [dict(type="RandomCrop", crop_size=({side}, {side})), dict(type="RandomFlip", prob=0.5)]
train_pipeline, test_pipeline = [*load, *crop, dict(type="PackSegInputs")], [*load, dict(type="PackSegInputs")]
train_dataloader = dict(batch_size=4, num_workers=0, sampler=dict(type="InfiniteSampler"))
train_cfg = dict(type="IterBasedTrainLoop", max_iters=300, val_interval=1000)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr={rate}, weight_decay=0.01),
    paramwise_cfg=dict(custom_keys=dict(head=dict(lr_mult=0.005 / {rate}))),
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
    drive = retina("DRIVE/images/*", "DRIVE/manual/*")
    sets |= {"day_test": camvid("test", False)[::4], "drive": drive[10:], "drive_test": drive[:10]}
    sets["day_spare"] = camvid("val", False)[::3]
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


def network(root: Path, shift: str) -> dict[str, object]:
    """The values that CONFIG needs."""
    is_vit, classes = shift == "vit", SHIFTS[shift][1]
    if not (path := root / ("vit.pth" if is_vit else "resnet18.pth")).exists():
        name = "vit_tiny_patch16_224.augreg_in21k_ft_in1k" if is_vit else "resnet18.a1_in1k"
        weights = timm_weights(f"timm://{name}")
        for old, new in VIT_NAMES.items() if is_vit else ():
            weights = {key.replace(old, new): value for key, value in weights.items()}
        save_torch(path, weights)
    backbone = VIT | {"out_indices": (3, 7, 11)} if is_vit else RESNET | {"out_indices": (0, 1, 2)}
    return {
        "backbone": backbone | {"init_cfg": {"type": "Pretrained", "checkpoint": str(path)}},
        "widths": [192] * 3 if is_vit else [64, 128, 256],
        "side": 192 if is_vit else 160,
        "rate": 0.0001 if is_vit else 0.001,
        "count": len(classes),
        "weights": [1.0, 2.0] if "vessel" in classes else None,
    }


def with_target_norms(root: Path, shift: str, seed: int) -> RunRecord:
    """The usual way to adapt with no labels and no gradient. It sees the frames that a fit sees."""
    record, baseline = run(root, shift, "baseline", seed), root / shift / f"baseline_{seed}"
    with quiet_host():
        cfg = load_config(str(baseline / "config.py"))
        model, images = load_model(cfg, baseline / FINAL_WEIGHTS), as_images(root / "data" / shift / "images", "target")
        frames = torch.stack(list(map(as_network(cfg, model).transform, images)))
        order = torch.randperm(len(frames), generator=torch.Generator().manual_seed(seed))
        update_bn(frames[order].tensor_split(-(-len(frames) // 16)), model)
        return replace(record, metrics=score_model(cfg, model.eval(), make_plan(cfg).tests, "the model"))


def run(root: Path, shift: str, row: str, seed: int) -> RunRecord:
    (source, classes), folder = SHIFTS[shift], root / f"{shift}/{row}_{seed}"

    def dataset(name: str) -> dict[str, object]:
        return {"images": f"{root}/data/{name}/images", "masks": f"{root}/data/{name}/masks", "classes": classes}

    if (folder / "run.json").exists():
        return read_record(folder)
    if row == "batch-norm":
        return with_target_norms(root, shift, seed)
    sets = {"train": dataset(source), "test": dataset(f"{source}_test")}
    if shift == "vit":
        adapt = {"source": sets | {"spare": dataset("day_spare")}, "target": {"distortion": "camera:F"}}
    else:
        footage = {"images": dataset(shift)["images"]} if not {"scenario", "adapter"} & set(ROWS[row]) else {}
        adapt = {"source": sets, "target": {"test": dataset(f"{shift}_test"), "train": dataset(shift), **footage}}
    text = CONFIG.format(
        adapt=adapt | ROWS[row] | {"train_baseline": False}, seed=seed, folder=str(folder), **network(root, shift)
    )
    if row != "baseline":
        run(root, shift, "baseline", seed)
        text += f"load_from = {str(root / shift / f'baseline_{seed}' / FINAL_WEIGHTS)!r}\n"
    if shift == "stare" and row in ("baseline", "longer", "blind"):  # the same training as for CHASE
        copy_training(root / f"chase/{row}_{seed}", folder)
    write_text(config := root / f"configs/{shift}_{row}_{seed}.py", text)
    subprocess.run([sys.executable, "-m", "pixel_adapt", "train-seg", config, "--resume"], check=True)
    return read_record(folder)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--rows", nargs="+", default=ROWS, choices=ROWS)
    parser.add_argument("--shifts", nargs="+", default=SHIFTS, choices=SHIFTS)
    parser.add_argument("--seeds", nargs="+", default=[0, 1, 2], type=int)
    args = parser.parse_args()
    root = args.output.absolute()
    if not (root / "data").exists():
        with atomic_path(root / "data") as folder:
            for name, files in pairs(args.data).items():
                write_set(folder / name, files)
    lines = ["| Target | Row | Seed | mIoU | Vessel IoU | Forecast of mIoU | Clean mIoU |", "|---" * 7 + "|"]
    for shift, seed, row in product(args.shifts, args.seeds, args.rows):
        if (shift, row) == ("vit", "batch-norm"):  # its backbone has none
            continue
        record = run(root, shift, row, seed)
        scores, clean = record.metrics["target"], record.metrics["clean"]["mIoU"]
        values = (
            scores["mIoU"],
            scores["classes"].get("vessel", {}).get("IoU"),
            (record.forecast or {}).get("adapted"),
            clean,
        )
        lines.append(
            f"| {shift} | {row} | {seed} | {' | '.join('' if one is None else f'{one:.1f}' for one in values)} |"
        )
    print("\n".join(lines))


if __name__ == "__main__":
    main()
