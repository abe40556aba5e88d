"""`python launcher.py -m MODULE` is `python -m MODULE`, except that the working folder is not importable.

That folder may be one that someone sent, and Python 3.10 has no `-P`. This file runs as a script, so that it also
finds the packages of a checkout that is not installed.
"""

import atexit
import gc
import multiprocessing
import os
import runpy
import signal
import sys
import traceback
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
# The modules in which MMEngine imports what a config names. A config's own code has no module.
_CONFIG_IMPORTERS = ("mmengine.utils.misc", "mmengine.config.lazy", "mmengine.config.utils", None)


class OwnModules:
    """Makes the working folder importable once a user's training config names a module that lies there."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(sys._getframe(1)))
        caller = next((one for one in callers if "importlib" not in str(one)), "")
        if path is None and caller in _CONFIG_IMPORTERS:
            folder = os.getcwd()
            if folder not in sys.path and PathFinder.find_spec(name, [folder]):
                sys.path.insert(0, folder)


def _end_with_workers(number: int, frame: object) -> None:
    """Loader workers would otherwise live on, and keep the run's folder locked."""
    for worker in multiprocessing.active_children():
        worker.kill()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def import_for_good(name: str) -> None:
    """Collecting garbage among a host's modules, as they load and at exit, would take a third of a short command."""
    gc.disable()
    import_module(name)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)


def main() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).resolve().parent)]
    if str(ROOT) not in sys.path:
        sys.path.insert(0, str(ROOT))
    os.environ["PYTHONSAFEPATH"] = "1"  # for the processes that a host starts
    del sys.argv[: sys.argv.index("-m") + 1]
    if sys.argv[0] == "mmseg_adapt.train":
        sys.meta_path.insert(0, OwnModules)
    signal.signal(signal.SIGTERM, _end_with_workers)
    import_for_good(sys.argv[0].partition(".")[0])
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
