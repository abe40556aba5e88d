"""The network learns to see in an adapted image what the clean model sees in the same image, clean."""

import copy
from typing import Any

import torch
from detectron2.structures import ImageList

from d2_adapt.mappers import CLEAN_IMAGE

Features = dict[str, torch.Tensor]

PYRAMID_WEIGHT, STAGE_WEIGHT = 4.0, 2.0
STOCK_FREEZE_AT = 2
OBJECT_WEIGHT = 4.0  # of a position in a labelled box, against 1 for the background


class Distillation:
    """Adds a loss to the model's own, through hooks, so that its checkpoints and DDP stay as they are."""

    def __init__(self, student: Any) -> None:
        """The student must hold the clean model's weights."""
        self._teacher = copy.deepcopy(student.backbone).eval().requires_grad_(False)
        self._ours, self._theirs = _watch(student.backbone), _watch(self._teacher)
        student.register_forward_hook(self._add_loss)

    def _add_loss(self, student: Any, arguments: tuple[list[dict[str, Any]]], losses: Any) -> Any:
        batch = arguments[0]
        if not student.training or CLEAN_IMAGE not in batch[0]:
            return losses
        clean: ImageList = student.preprocess_image([{"image": sample[CLEAN_IMAGE]} for sample in batch])
        self._teacher(clean.tensor)
        weights = _position_weights(batch, clean.tensor)
        loss = sum(
            factor * relative_error(self._ours.pop(factor), self._theirs.pop(factor), weights)
            for factor in list(self._theirs)
        )
        return losses | {"loss_distillation": loss}


def thaw_first_layers(model: Any, freeze_at: int) -> list[torch.nn.Parameter]:
    """A camera changes what the first layers see, and Detectron2 freezes them. A deeper freeze is the user's own."""
    frozen = [weight for weight in model.backbone.parameters() if not weight.requires_grad]
    return [weight.requires_grad_() for weight in frozen] if freeze_at <= STOCK_FREEZE_AT else []


def _watch(backbone: torch.nn.Module) -> dict[float, Features]:
    """A dictionary that holds, by their weight in the loss, the latest features of the pyramid and of its stages."""
    seen: dict[float, Features] = {}
    for factor, part in ((PYRAMID_WEIGHT, backbone), (STAGE_WEIGHT, getattr(backbone, "bottom_up", None))):
        if part is not None:
            part.register_forward_hook(lambda _, __, features, factor=factor: seen.update({factor: features}))
    return seen


def _position_weights(batch: list[dict[str, Any]], images: torch.Tensor) -> torch.Tensor:
    weights = images.new_ones((len(batch), 1, *images.shape[2:]))
    for own, sample in zip(weights, batch, strict=True):
        for left, top, right, bottom in sample["instances"].gt_boxes.tensor.int().tolist():
            own[0, top : bottom + 1, left : right + 1] = OBJECT_WEIGHT
    return weights


def relative_error(ours: Features, theirs: Features, weights: torch.Tensor) -> torch.Tensor:
    """The weighted squared error over the teacher's own power, so that no network needs other loss weights."""
    errors = []
    for name, target in theirs.items():
        # p6 is every other position of p5.
        if name != "p6":
            target, weight = target.float(), torch.nn.functional.adaptive_max_pool2d(weights, target.shape[2:])
            error = (ours[name].float() - target).square().mean(1, keepdim=True)
            errors.append((error * weight).mean() / weight.mean() / target.square().mean().clamp(min=1e-8))
    return torch.stack(errors).mean()
