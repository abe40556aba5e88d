"""Handing over to a host's plugin, as a process: the core imports neither."""

import os
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.experiments.runs import launcher

STUDY_VARIABLE = "PIXEL_ADAPT_STUDY"  # a study gives all its runs one random value
PYTHON = (sys.executable, launcher.__file__)
"""Takes `-m MODULE` as Python does."""


@dataclass(frozen=True)
class Host:
    plugin: str
    needs: dict[str, str]
    """Modules, and how to install each."""


_EXTRA = "pip install '.[{}]' in a checkout of pixel-adapt"
HOSTS = {
    "detectron2": Host(
        "d2_adapt",
        {"detectron2": "conda install -c conda-forge detectron2"}
        | dict.fromkeys(("cityscapesscripts", "pycocotools"), _EXTRA.format("detectron2")),
    ),
    "mmsegmentation": Host(
        "mmseg_adapt",
        dict.fromkeys(("mmseg", "mmengine", "ftfy"), _EXTRA.format("mmseg"))
        | {"mmcv": "conda install -c conda-forge mmcv=2.1, or make env-seg in a checkout of pixel-adapt"},
    ),
}
HOSTS_BY_SUFFIX = {".yaml": "detectron2", ".yml": "detectron2", ".py": "mmsegmentation"}


def config_host(config: str | Path) -> str:
    if (suffix := Path(config).suffix.lower()) not in HOSTS_BY_SUFFIX:
        raise InputError(f"{config} is neither a Detectron2 config (.yaml) nor an MMSegmentation config (.py).")
    return HOSTS_BY_SUFFIX[suffix]


def host_command(name: str, job: str) -> list[str]:
    """The command that starts the plugin's `job` module."""
    if name not in HOSTS:
        raise unknown_name("host", name, HOSTS)
    host = HOSTS[name]
    for module, install in host.needs.items():
        if find_spec(module) is None:
            raise InputError(f"This command needs {module}, which is not installed. Install it with: {install}")
    return [*PYTHON, "-m", f"{host.plugin}.{job}"]


def run_in_host(name: str, job: str, arguments: list[str]) -> NoReturn:
    """In place of this process."""
    os.execv(sys.executable, [*host_command(name, job), *arguments])
