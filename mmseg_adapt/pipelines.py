"""Edits to pipelines, as lists of step configs."""

from collections.abc import Sequence
from typing import Any

Pipeline = Sequence[Any]

# The stock readers take a 0/255 mask for "background and ignore", and clip or misread other files.
_READERS = {"LoadImageFromFile": "LoadUprightImage", "LoadAnnotations": "LoadClassMask"}
_MASK_READERS = ("LoadAnnotations", "LoadClassMask")
_RESIZES = ("Resize", "RandomResize", "RandomChoiceResize")


def step_name(step: Any) -> str:
    kind = step["type"] if isinstance(step, dict) else type(step)
    return kind.rpartition(".")[2] if isinstance(kind, str) else kind.__name__


def with_our_readers(pipeline: Pipeline) -> list[Any]:
    return [
        {"type": f"mmseg.{_READERS[step_name(step)]}"} if step_name(step) in _READERS else step for step in pipeline
    ]


def with_adapter(pipeline: Pipeline, spec: str, **options: Any) -> list[Any]:
    """The pipeline with the adapter right after its first step, which loads the image."""
    adapt = [{"type": "PixelAdapt", "adapter": spec, **options}] if spec not in ("", "identity") else []
    return [*pipeline[:1], *adapt, *pipeline[1:]]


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
