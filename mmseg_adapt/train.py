"""The command behind `tools/train_seg.py` and `pixel-adapt train-seg`."""

import argparse
import json
from collections.abc import Sequence

from mmengine.config import DictAction
from mmengine.device import get_device
from mmengine.dist import init_dist, is_main_process

from mmseg_adapt.config import load_config
from mmseg_adapt.host import quiet_host
from mmseg_adapt.run import SegmentationRun
from pixel_adapt.runtime import console
from pixel_adapt.runtime.distributed import join_torchrun


def main(arguments: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(arguments)
    with console.command():
        with quiet_host():
            _join_processes(args.launcher)
            console.set_visible(is_main_process())
            cfg = load_config(args.config, args.cfg_options | args.json_options)
            result = SegmentationRun.main(cfg, [*args.cfg_options, *args.json_options], args.resume, args.eval_only)
        SegmentationRun.print_results(result)


def _join_processes(launcher: str) -> None:
    """MMEngine's own start-up demands CUDA, and torchrun needs none of it."""
    if launcher in ("slurm", "mpi"):
        init_dist(launcher)
    join_torchrun(get_device() == "cuda")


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
