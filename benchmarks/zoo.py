"""How many of the hosts' own configs the two tools accept. Nothing trains.

    python benchmarks/zoo.py detectron2|mmsegmentation

A Detectron2 config is loaded and its settings are checked. An MMSegmentation config also gets a stand-in image in each
of its datasets' folders, and goes through all checks before training. Only a refused config is built in the stock host.
"""

import gc
import inspect
import os
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from pixel_adapt import InputError

SIDE = 64


def detectron2() -> tuple[list[Path], Callable[[Path], None], Callable[[Path], None]]:
    from detectron2 import model_zoo
    from detectron2.config import get_cfg
    from detectron2.modeling import build_model

    from d2_adapt.config_loading import load_config
    from d2_adapt.settings import check_settings

    def ours(path: Path) -> None:
        check_settings(load_config(str(path), ["ADAPT.ADAPTER", "camera:F"]))

    def stock(path: Path) -> None:
        (cfg := get_cfg()).merge_from_file(str(path))
        cfg.MODEL.DEVICE = "cpu"
        build_model(cfg)

    return sorted(Path(model_zoo.__file__).with_name("configs").rglob("*.yaml")), ours, stock


def mmsegmentation() -> tuple[list[Path], Callable[[Path], None], Callable[[Path], None]]:
    import mmseg
    from mmengine.config import Config
    from mmengine.dataset import Compose
    from mmseg.registry import DATASETS, MODELS

    from mmseg_adapt.config import load_config
    from mmseg_adapt.host import quiet_host
    from mmseg_adapt.run import SegmentationRun
    from mmseg_adapt.wrappers import leaves

    def write_stand_in(settings: dict) -> None:
        defaults = inspect.signature(DATASETS.get(settings["type"])).parameters
        root, prefixes = Path(settings.get("data_root") or ""), settings.get("data_prefix", {})
        for prefix, key, shape in (
            ("img_path", "img_suffix", (SIDE, SIDE, 3)),
            ("seg_map_path", "seg_map_suffix", (SIDE, SIDE)),
        ):
            suffix = settings.get(key) or getattr(defaults.get(key), "default", ".png")
            (folder := root / prefixes.get(prefix, "")).mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.ones(shape, np.uint8)).save(folder / f"a0{suffix}")
        if listing := settings.get("ann_file"):
            (root / listing).parent.mkdir(parents=True, exist_ok=True)
            (root / listing).write_text("a0\n")

    @quiet_host()
    def ours(path: Path) -> None:
        cfg = load_config(str(path), {"adapt.adapter": "camera:F"})
        for split in ("train", "val", "test"):
            for settings in leaves(cfg[f"{split}_dataloader"].dataset):
                write_stand_in(settings)
        SegmentationRun(cfg).check_start(None)

    @quiet_host()
    def stock(path: Path) -> None:
        MODELS.build((cfg := Config.fromfile(path)).model)
        Compose(leaves(cfg.train_dataloader.dataset)[0]["pipeline"])

    paths = (Path(mmseg.__file__).parent / ".mim/configs").rglob("*.py")
    return sorted(path for path in paths if "_base_" not in path.parts), ours, stock


def outcome(path: Path, ours: Callable[[Path], None], stock: Callable[[Path], None]) -> str:
    try:
        ours(path)
        return "accepted"
    except Exception as error:
        kind = "refused" if isinstance(error, InputError) else f"FAILED with {type(error).__name__}"
        message = f"{kind}: {str(error).replace(str(path), '')[:200]}"
    try:
        stock(path)
    except Exception:
        return f"the stock host cannot build it, and it is {message}"
    return message


def main(host: str) -> None:
    warnings.simplefilter("ignore")
    paths, ours, stock = {"detectron2": detectron2, "mmsegmentation": mmsegmentation}[host]()
    outcomes = defaultdict(list)
    for path in paths:
        gc.freeze()  # MMEngine collects garbage for every dataset
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            outcomes[found := outcome(path, ours, stock)].append(path.name)
        print(path.name, found, file=sys.stderr)
    for found, names in outcomes.items():
        print(f"{len(names)}, such as {names[0]}: {found}")


if __name__ == "__main__":
    main(sys.argv[1])
