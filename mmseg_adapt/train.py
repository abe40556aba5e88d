"""The command behind `tools/train_seg.py` and `pixel-adapt train-seg`."""

import argparse
from collections.abc import Sequence
from typing import Any

from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import is_main_process

from mmseg_adapt.config import load_config
from mmseg_adapt.config_history import lookup
from mmseg_adapt.host import quiet_host
from mmseg_adapt.options import AddOptions
from mmseg_adapt.run import SegmentationRun
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.experiments.reports.of_run import report_calibration
from pixel_adapt.runtime import console
from pixel_adapt.runtime.distributed import LAUNCHER_VARIABLES, join_torchrun, set_torchrun_variables

LAUNCHERS = ("none", "pytorch", *LAUNCHER_VARIABLES)


def main(arguments: Sequence[str] | None = None) -> None:
    with console.command():
        args = _parser().parse_args(arguments)
        with quiet_host():
            cfg = load_config(args.config, args.cfg_options)
            _join_processes(cfg, args.launcher)
            console.set_visible(is_main_process())
            resume = args.resume or bool(cfg.get("resume"))
            result = SegmentationRun.main(cfg, args.cfg_options, resume, args.eval_only)
        SegmentationRun.print_results(result)
        report_calibration(result)


def _join_processes(cfg: Config, typed: list[str]) -> None:
    """MMEngine's own start-up demands CUDA, and sets no LOCAL_RANK under MPI."""
    if len(set(typed)) > 1:
        raise InputError(f"--launcher is given twice, as {' and as '.join(typed)}. Give it once.")
    launcher = typed[0] if typed else cfg.get("launcher") or "none"
    if launcher not in LAUNCHERS:
        raise unknown_name("launcher", launcher, LAUNCHERS)
    settings: dict[str, Any] = {"backend": "nccl", "timeout": None, "port": None}
    for key, value in (lookup(cfg, "env_cfg.dist_cfg") or {}).items():
        if key not in settings:
            raise unknown_name("key in env_cfg.dist_cfg:", key, settings)
        settings[key] = value
    if launcher in LAUNCHER_VARIABLES:
        set_torchrun_variables(launcher, settings["port"])
    join_torchrun(get_device() == "cuda", settings["backend"], settings["timeout"])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("train-seg", description="Train or evaluate a segmentor through an adapter.")
    parser.add_argument("config", help="a path, or a shipped config's name")
    parser.add_argument("--resume", action="store_true", help="carry on in work_dir, also for more iterations")
    parser.add_argument(
        "--eval-only", action="store_true", help="score the run's checkpoint, or a load_from given here"
    )
    parser.add_argument("--cfg-options", nargs="+", action=AddOptions, default={}, metavar="KEY=VALUE")
    parser.add_argument(
        "--json-options",
        action=AddOptions,
        dest="cfg_options",
        metavar="JSON",
        help="the same as one object, for programs",
    )
    parser.add_argument(
        "--launcher", choices=LAUNCHERS, action="append", default=[], help="torchrun is found without it"
    )
    parser.add_argument("--local_rank", "--local-rank", help=argparse.SUPPRESS)  # torch.distributed.launch adds it
    return parser


if __name__ == "__main__":
    main()
