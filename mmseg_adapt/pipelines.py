"""Edits to pipelines, as lists of step configs."""

from collections.abc import Sequence
from typing import Any

Pipeline = Sequence[Any]

# The stock readers take a 0/255 mask for "background and ignore", and clip or misread other files.
_READERS = {"LoadImageFromFile": "LoadUprightImage", "LoadAnnotations": "LoadClassMask"}
_MASK_READERS = ("LoadAnnotations", "LoadClassMask")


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


def without_labels(pipeline: Pipeline) -> list[Any]:
    return [step for step in pipeline if step_name(step) not in _MASK_READERS]
