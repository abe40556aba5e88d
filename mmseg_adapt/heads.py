"""Fitting a model's heads to the number of classes in the data."""

import copy
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from mmseg.models.decode_heads import STDCHead
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS

from pixel_adapt.errors import InputError
from pixel_adapt.runtime import console


def heads_by_key(model: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name in ("decode_head", "auxiliary_head"):
        if isinstance(heads := model.get(name), list):
            yield from ((f"model.{name}.{number}", head) for number, head in enumerate(heads))
        elif heads:
            yield f"model.{name}", heads


def with_class_count(model: Mapping[str, Any], count: int, chosen: Collection[str] = ()) -> dict[str, Any]:
    """`chosen` are the keys of the heads whose count the user has changed. Those must be right already."""
    model, changed = copy.deepcopy(dict(model)), []
    for key, head in heads_by_key(model):
        if key.startswith("model.auxiliary_head") and _has_own_labels(head, model, count):
            continue
        if (before := head.get("num_classes", count)) != count:
            if key in chosen:
                raise InputError(
                    f"{key}.num_classes is {before}, but the data has {count} classes. Correct one of them."
                )
            changed.append(key)
            # A single output is for two classes. In some heads, other values are a width and not a class count.
            if head.get("out_channels") == 1 and count != 2:
                raise InputError(f"{key}.out_channels is 1, but the data has {count} classes. Set it to None.")
            if head.get("out_channels") == before:
                head["out_channels"] = count
        head["num_classes"] = count
    if changed:
        console.say(f"The data has {count} classes, so num_classes is now {count} in {', '.join(changed)}.")
    return model


def _has_own_labels(head: Mapping[str, Any], model: Mapping[str, Any], count: int) -> bool:
    """Whether an auxiliary head learns something other than the classes, such as their boundaries.

    Such a head derives its labels in a loss method of its own. So do some class heads, but those have the class count.
    """
    kind = MODELS.get(head["type"]) if isinstance(head["type"], str) else head["type"]
    if kind is None or issubclass(kind, STDCHead):
        return True
    methods = ("loss", "loss_by_feat", "_stack_batch_gt")
    has_own_loss = any(getattr(kind, name, None) is not getattr(BaseDecodeHead, name) for name in methods)
    class_counts = {other.get("num_classes") for key, other in heads_by_key(model) if "decode_head" in key}
    return has_own_loss and head.get("num_classes", count) not in class_counts
