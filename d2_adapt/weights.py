"""Finding, loading and saving weights. Detectron2 alone would carry on with random ones."""

from pathlib import Path
from typing import Any

import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.config import CfgNode
from detectron2.modeling import build_model
from detectron2.utils.file_io import PathManager

from d2_adapt import timm_weights
from pixel_adapt.errors import InputError, first_few
from pixel_adapt.io.atomic import write_text
from pixel_adapt.io.torch_files import read_torch, save_torch


class Checkpointer(DetectionCheckpointer):
    """Saves atomically, runs no code from a file, and remembers which tensors the last load left as they were."""

    unloaded: tuple[str, ...] = ()

    def save(self, name: str, **kwargs: Any) -> None:
        if self.save_to_disk:
            state = {key: item.state_dict() for key, item in self.checkpointables.items()}
            save_weights(self.model, Path(self.save_dir, f"{name}.pth"), **state, **kwargs)
            write_text(Path(self.save_dir, "last_checkpoint"), f"{name}.pth")

    def _load_file(self, filename: str) -> dict[str, Any]:
        """The kinds of file that Detectron2 knows. It renames other libraries' tensors by their `__author__`."""
        state = read_torch(path := Path(filename))
        if path.suffix == ".pyth":
            author, weights, surplus = "pycls", state["model_state"], "num_batches_tracked"
        elif path.suffix == ".pkl" and "model" not in state:
            author, weights, surplus = "Caffe2", state.get("blobs", state), "_momentum"
        else:
            return state if "model" in state else {"model": state}
        weights = {name: value for name, value in weights.items() if not name.endswith(surplus)}
        return {"model": weights, "__author__": author, "matching_heuristics": True}

    def _log_incompatible_keys(self, incompatible: Any) -> None:
        super()._log_incompatible_keys(incompatible)
        self.unloaded = tuple(key for key in incompatible.missing_keys if not key.endswith("num_batches_tracked"))


def save_weights(model: torch.nn.Module, path: Path, **more: Any) -> None:
    """In the usual memory layout, which exporters expect."""
    state = model.state_dict()
    state.update({name: value.contiguous() for name, value in state.items() if isinstance(value, torch.Tensor)})
    save_torch(path, {"model": state, **more})


def find_weights(cfg: CfgNode) -> Path | None:
    """The local file that MODEL.WEIGHTS names, downloaded if need be."""
    name = cfg.MODEL.WEIGHTS
    if "://" not in name:
        if name and not Path(name).expanduser().is_file():
            raise InputError(f"MODEL.WEIGHTS: there is no file {name}. Check the path.")
        return Path(name).expanduser() if name else None
    try:
        is_timm = name.startswith(timm_weights.PREFIX)
        return timm_weights.timm_backbone(cfg) if is_timm else Path(PathManager.get_local_path(name))
    except InputError:
        raise
    except Exception as error:  # each download library has errors of its own
        raise InputError(
            f"MODEL.WEIGHTS: {name} could not be downloaded ({type(error).__name__}). Check the name and the "
            "connection, or give the path of a local copy."
        ) from error


def class_count(cfg: CfgNode, path: Path, layer: str) -> int:
    """Of a trained model, from the size of the layer that classifies."""
    state, anchors = read_torch(path), cfg.MODEL.ANCHOR_GENERATOR
    for name, value in state.get("model", state.get("blobs", state)).items():
        if name.endswith((f"{layer}.weight", f"{layer}_w")):
            # R-CNN has one more output for the background, and RetinaNet one set of outputs for each anchor.
            sets = len(anchors.SIZES[0]) * len(anchors.ASPECT_RATIOS[0]) if layer == "cls_score" else 1
            return len(value) - 1 if value.ndim == 2 else len(value) // sets
    raise InputError(f"{path} holds no classifier, so it is not a trained detector. Give the whole model's weights.")


def load_model(cfg: CfgNode, path: Path, needed: str = "") -> torch.nn.Module:
    """The config's model with the file's weights, which must cover every tensor whose name starts with `needed`."""
    checkpointer = Checkpointer(build_model(cfg))
    try:
        checkpointer.load(str(path), checkpointables=[])
    except InputError:
        raise
    except Exception as error:  # Detectron2 does not check what a file holds
        raise InputError(
            f"{path} cannot be read as Detectron2 weights ({type(error).__name__}). Give a whole .pth or .pkl file."
        ) from error
    if unloaded := [key for key in checkpointer.unloaded if key.startswith(needed)]:
        raise InputError(
            f"{path} does not fit this network with {cfg.MODEL.ROI_HEADS.NUM_CLASSES} classes: it has no weights of "
            f"the right shape for {first_few(unloaded, 2)}. Use the MODEL settings that it was trained with"
            + ("." if needed else ", or set ADAPT.CLEAN.MAX_ITER to train a clean model from it first.")
        )
    if cfg.MODEL.DEVICE == "cpu":  # where inference is faster in this layout
        checkpointer.model.backbone.to(memory_format=torch.channels_last)
    return checkpointer.model
