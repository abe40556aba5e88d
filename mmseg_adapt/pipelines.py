"""Edits to pipelines, as lists of step configs."""

from collections.abc import Sequence
from typing import Any

from pixel_adapt.errors import InputError

Pipeline = Sequence[Any]

# The stock readers' options under which ours give what was asked for
_READER_OPTIONS: dict[str, tuple[Any, ...]] = {
    "color_type": ("color",),
    "imdecode_backend": (None, "cv2", "pillow"),
    "backend_args": (None, {"backend": "local"}),
    "file_client_args": (None, {"backend": "disk"}),
    "ignore_empty": (False,),
    "reduce_zero_label": (None, False),
    "to_float32": (False, True),
}
_MASK_READERS = ("LoadAnnotations", "LoadClassMask")
_RESIZES = ("Resize", "RandomResize", "RandomChoiceResize")


def step_name(step: Any) -> str:
    kind = step["type"] if isinstance(step, dict) else type(step)
    return kind.rpartition(".")[2] if isinstance(kind, str) else kind.__name__


def with_our_readers(pipeline: Pipeline) -> list[Any]:
    """The stock readers take a 0/255 mask for "background and ignore", and clip or misread other files."""
    return [_our_reader(step) if isinstance(step, dict) else step for step in pipeline]


def _our_reader(step: dict[str, Any]) -> dict[str, Any]:
    special = [key for key in step if key not in ("type", "_scope_") and step[key] not in _READER_OPTIONS.get(key, ())]
    if step_name(step) == "LoadImageFromFile" and not special:
        return {"type": "mmseg.LoadUprightImage", "to_float32": step.get("to_float32", False)}
    if step_name(step) != "LoadAnnotations":
        return step
    if special:
        raise InputError(
            f"This dataset reads local masks through its label_values, so LoadAnnotations cannot take {special[0]}. "
            "Remove that option."
        )
    return {"type": "mmseg.LoadClassMask"}


def with_full_size_labels(pipeline: Pipeline) -> list[Any]:
    """Loads the mask after a resize that would follow. A prediction is scored at its image's original size."""
    steps = list(pipeline)
    for at in range(len(steps) - 1):
        if step_name(steps[at]) in _MASK_READERS and "Resize" in step_name(steps[at + 1]):
            steps[at], steps[at + 1] = steps[at + 1], steps[at]
    return steps


def with_adapter(pipeline: Pipeline, spec: str, **options: Any) -> list[Any]:
    """The pipeline with the adapter right after the step that loads the image."""
    adapt = [{"type": "PixelAdapt", "adapter": spec, **options}] if spec not in ("", "identity") else []
    loaded = 2 if step_name(pipeline[0]) in _MASK_READERS else 1
    return [*pipeline[:loaded], *adapt, *pipeline[loaded:]]


def with_training_adapter(pipeline: Pipeline, spec: str, **options: Any) -> list[Any]:
    """As `with_adapter`, but in one step with a resize and a crop that follow the loading."""
    if spec not in ("", "identity") and len(pipeline) > 2 and step_name(pipeline[1]) in _MASK_READERS:
        for end in (3, 4):
            if can_fuse(pipeline[2:end]):
                steps = dict(zip(("crop", "resize"), reversed(pipeline[2:end]), strict=False))
                fused = {"type": "PixelAdaptCrop", "adapter": spec, **options, **steps}
                return [*pipeline[:2], fused, *pipeline[end:]]
    return with_adapter(pipeline, spec, **options)


def can_fuse(steps: Pipeline) -> bool:
    """Whether they are a stock crop, perhaps after a stock resize."""
    *before, last = steps
    if not all(isinstance(step, dict) for step in steps) or step_name(last) != "RandomCrop":
        return False
    return all(step_name(step) in _RESIZES and step.get("resize_type", "Resize") == "Resize" for step in before)


def without_labels(pipeline: Pipeline) -> list[Any]:
    return [step for step in pipeline if step_name(step) not in _MASK_READERS]
