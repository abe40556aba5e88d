"""The command behind `tools/train_seg.py` and `pixel-adapt train-seg`."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from mmengine.config import DictAction
from mmengine.device import get_device
from mmengine.dist import init_dist, is_main_process

from mmseg_adapt.config import load_config
from mmseg_adapt.host import quiet_host
from mmseg_adapt.run import SegmentationRun
from pixel_adapt import InputError
from pixel_adapt.experiments.runs.record import RunRecord
from pixel_adapt.experiments.runs.results_table import print_results
from pixel_adapt.runtime import console
from pixel_adapt.runtime.distributed import join_torchrun


def main(arguments: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(arguments)
    with console.command():
        with quiet_host():
            _join_processes(args.launcher)
            console.set_visible(is_main_process())
            cfg = load_config(args.config, args.cfg_options | args.json_options)
            # A config's load_from is where training starts. Only one typed beside --eval-only is meant to be scored.
            needs_weights = not args.eval_only or ("load_from" in args.cfg_options and not args.resume)
            weights = _find_weights(cfg.get("load_from")) if needs_weights else None
            run = SegmentationRun(cfg)
            record: RunRecord | None
            if args.eval_only:
                record, place = run.evaluate(weights, cfg.to_dict())
            else:
                record, place = run.train(weights, args.resume), run.folder
        if record and run.is_main:
            print_results(record, place, "own/clouds.py", "docs/your-skies.md")


def _join_processes(launcher: str) -> None:
    """MMEngine's own start-up demands CUDA, and torchrun needs none of it."""
    if launcher in ("slurm", "mpi"):
        init_dist(launcher)
    join_torchrun(get_device() == "cuda")


def _find_weights(name: object) -> Path | None:
    if name and not Path(str(name)).expanduser().is_file():
        raise InputError(f"load_from: there is no file {name}. Give the path of a local checkpoint.")
    return Path(str(name)).expanduser() if name else None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("train-seg", description="Train or evaluate a segmentor through an adapter.")
    parser.add_argument("config", help="a path, or a shipped config's name")
    parser.add_argument("--resume", action="store_true", help="carry on in work_dir, also for more iterations")
    parser.add_argument(
        "--eval-only", action="store_true", help="score the run's checkpoint, or a load_from given here"
    )
    parser.add_argument("--cfg-options", nargs="+", action=DictAction, default={}, metavar="KEY=VALUE")
    parser.add_argument(
        "--json-options", type=json.loads, default={}, metavar="JSON", help="the same as one object, for programs"
    )
    parser.add_argument(
        "--launcher", choices=("none", "pytorch", "slurm", "mpi"), default="none", help="torchrun is found without it"
    )
    parser.add_argument("--local_rank", "--local-rank", help=argparse.SUPPRESS)  # torch.distributed.launch adds it
    return parser


if __name__ == "__main__":
    main()
