"""Weights and checkpoints. They are written whole or not at all, and reading one never runs code from it."""

import io
import pickle
import warnings
from collections import Counter, OrderedDict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from pixel_adapt.errors import InputError
from pixel_adapt.io.atomic import atomic_path


def save_torch(path: Path, state: object) -> None:
    """Through memory, since torch reports a full disk as an error of its own that does not name the cause."""
    torch.save(state, contents := io.BytesIO())
    with atomic_path(path) as partial:
        partial.write_bytes(contents.getbuffer())


def read_torch(path: Path) -> dict[str, Any]:
    """The tensors, NumPy arrays and plain values in a `torch.save` file or a .pkl file. Other objects become None.

    torch's own `weights_only` refuses the NumPy values in both hosts' files, and can be bypassed before torch 2.6.
    """
    if not path.is_file():
        raise InputError(f"There is no checkpoint at {path}. Check the path.")
    # From memory, torch does not try its oldest format, a tar archive that it would unpack.
    contents = io.BytesIO(path.read_bytes())
    try:
        with warnings.catch_warnings():
            # After this warning, torch would load the archive's code.
            warnings.filterwarnings("error", ".*TorchScript")
            # Python 2 wrote the model zoos' oldest files, whose arrays need Latin-1.
            if path.suffix == ".pkl":
                state = _load(contents, encoding="latin1")
            else:
                state = torch.load(contents, "cpu", _PICKLE, weights_only=False, encoding="latin1")
        state = _without_dropped(state)
    except Exception as error:  # unpickling a damaged file can raise anything
        raise InputError(
            f"{path} cannot be read as a checkpoint ({type(error).__name__}). Give a whole .pth or .pkl file "
            "that holds a state dict."
        ) from error
    if not isinstance(state, dict):
        raise InputError(f"{path} holds no state dict. Save `model.state_dict()`, not the model itself.")
    return state


class _Dropped:
    """Stands for any other class or function in a pickle, and for whatever calling it would give."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        pass

    __call__ = __setstate__ = __setitem__ = append = extend = __init__


# NumPy 2 renamed `core` to `_core`, and either version may have written the file.
_NUMPY = {
    "multiarray.scalar": lambda dtype, data: np.frombuffer(_as_bytes(data), dtype)[0],
    "multiarray._reconstruct": lambda *_: np.empty(0),
    "numeric._frombuffer": lambda data, dtype, shape, order: np.frombuffer(data, dtype).reshape(shape, order=order),
}
_ALLOWED = {
    "collections.OrderedDict": OrderedDict,
    "collections.Counter": Counter,
    "_codecs.encode": lambda text, _: _as_bytes(text),
    "__builtin__.bytes": lambda: b"",
    "torch._utils._rebuild_tensor": torch._utils._rebuild_tensor,
    "torch._utils._rebuild_tensor_v2": torch._utils._rebuild_tensor_v2,
    "torch._utils._rebuild_parameter": torch._utils._rebuild_parameter,
    "numpy.dtype": np.dtype,
    **{f"numpy.{core}.{name}": rebuild for core in ("core", "_core") for name, rebuild in _NUMPY.items()},
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _ALLOWED.get(f"{module}.{name}", _Dropped)


def _load(file: io.BytesIO, **options: Any) -> Any:
    return _Unpickler(file, **options).load()


_PICKLE = SimpleNamespace(__name__=__name__, Unpickler=_Unpickler, load=_load)


def _as_bytes(data: str | bytes) -> bytes:
    return data.encode("latin1") if isinstance(data, str) else data


def _without_dropped(value: Any) -> Any:
    if isinstance(value, dict):
        # In place, since a state dict carries its modules' versions as an attribute.
        for key, item in list(value.items()):
            value[key] = _without_dropped(item)
        return value
    if type(value) in (list, tuple):
        return type(value)(map(_without_dropped, value))
    return None if isinstance(value, _Dropped) or value is _Dropped else value
