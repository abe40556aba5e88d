"""The control for calibration: a baseline of field_segmentation.py, with batch norms re-estimated on the target.

python benchmarks/batch_norm.py OUTPUT
"""

import sys
from pathlib import Path

import torch

from mmseg_adapt.config import load_config
from mmseg_adapt.host import quiet_host
from mmseg_adapt.models import load_model, score_model
from mmseg_adapt.network import as_network
from mmseg_adapt.plan import make_plan
from pixel_adapt.methods.fitting import as_images


def main(root: Path) -> None:
    for shift, run in ((name, run) for name in ("dusk", "chase", "stare") for run in root.glob(f"{name}/baseline_*")):
        with quiet_host():
            cfg = load_config(str(run / "config.py"))
            network = as_network(cfg, model := load_model(cfg, run / "model_final.pth"))
            frames = [network.transform(image) for image in as_images(root / "data" / shift / "images", "target")]
            for norm in (part for part in model.modules() if isinstance(part, torch.nn.BatchNorm2d)):
                norm.train().reset_running_stats()
                norm.momentum = None  # the plain mean over all batches
            with torch.no_grad():
                for batch in torch.stack(frames).split(8):
                    network.run(batch)
            scores = score_model(cfg, model.eval(), {"target": make_plan(cfg).tests["target"]}, "")["target"]
        vessel = scores["classes"].get("vessel")
        print(f"{shift}, {run.name}: mIoU {scores['mIoU']:.1f}" + (f", vessel {vessel['IoU']:.1f}" if vessel else ""))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
