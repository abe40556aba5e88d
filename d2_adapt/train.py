"""The command behind `tools/train_net.py` and `pixel-adapt train-net`."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import launch
from detectron2.utils import comm

from d2_adapt.config_loading import load_config
from d2_adapt.run import DetectronRun
from d2_adapt.settings import check_settings
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.reports.of_run import report_calibration
from pixel_adapt.experiments.runs.host_log import log_to_file
from pixel_adapt.experiments.runs.prediction import import_modules
from pixel_adapt.runtime import console
from pixel_adapt.runtime.distributed import join_torchrun


def main(arguments: Sequence[str] | None = None) -> None:
    args = _parser().parse_intermixed_args(arguments)
    with console.command(), log_to_file(None):
        cfg = load_config(args.config_file, args.pairs)
        import_own_modules(cfg.ADAPT.IMPORTS)
        check_settings(cfg)
        if args.num_gpus * args.num_machines > 1 and args.num_gpus > torch.cuda.device_count():
            raise InputError(f"--num-gpus is {args.num_gpus}, but PyTorch finds {torch.cuda.device_count()}. Lower it.")
        join_torchrun(cfg.MODEL.DEVICE.startswith("cuda"))
        if comm.get_world_size() > 1 and args.num_gpus * args.num_machines > 1:
            raise InputError("torchrun has started the processes already. Leave out --num-gpus and --num-machines.")
    launch(_run_rank, args.num_gpus, args.num_machines, args.machine_rank, args.dist_url, (cfg, args))


def _run_rank(cfg: CfgNode, args: argparse.Namespace) -> None:
    with console.command(), log_to_file(None):
        import_own_modules(cfg.ADAPT.IMPORTS)
        console.set_visible(comm.is_main_process())
        if cfg.SOLVER.IMS_PER_BATCH % comm.get_world_size() and not (cfg.SOLVER.REFERENCE_WORLD_SIZE or args.eval_only):
            raise InputError(f"SOLVER.IMS_PER_BATCH must be a multiple of the {comm.get_world_size()} processes.")
        torch.backends.cudnn.benchmark = cfg.CUDNN_BENCHMARK
        result = DetectronRun.main(cfg, args.pairs[::2], args.resume, args.eval_only)
        DetectronRun.print_results(result)
        report_calibration(result)


def import_own_modules(names: Sequence[str]) -> None:
    """They register the user's datasets and models. Naming one makes the working folder importable."""
    if names and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    import_modules(names, "ADAPT.IMPORTS")


class _Once(argparse.Action):
    """argparse would keep only the last of two values."""

    is_set = False

    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, name: Any = None) -> None:
        if self.is_set and getattr(args, self.dest) != value:
            parser.error(f"{name} is given twice. Keep one.")
        self.is_set = True
        setattr(args, self.dest, value)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("train-net", description="Train or evaluate a detector through an adapter.")
    parser.register("action", None, _Once)
    parser.add_argument("--config-file", required=True, metavar="FILE", help="a path, or a shipped config's name")
    parser.add_argument("--resume", action="store_true", help="carry on in OUTPUT_DIR, also with a longer schedule")
    parser.add_argument(
        "--eval-only", action="store_true", help="score the run's checkpoint, or a MODEL.WEIGHTS given here"
    )
    parser.add_argument("--num-gpus", type=int, default=1, metavar="N", help="on each machine")
    parser.add_argument("--num-machines", type=int, default=1, metavar="N")
    parser.add_argument("--machine-rank", type=int, default=0, metavar="N")
    parser.add_argument("--dist-url", default="auto", metavar="URL", help="tcp://HOST:PORT of machine 0")
    parser.add_argument(
        "pairs", action="store", nargs="*", metavar="KEY VALUE", help="settings that replace the config's"
    )
    return parser


if __name__ == "__main__":
    main()
