"""Fitting a model's heads to the number of classes in the data."""

import copy
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from mmseg.models.decode_heads import STDCHead
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS

from pixel_adapt.errors import InputError
from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.runtime import console


def heads_by_key(model: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A head that has no class count, as K-Net's, stands for the parts inside it that have one."""
    for name in ("decode_head", "auxiliary_head"):
        heads = model.get(name) or []
        for number, head in enumerate(heads) if isinstance(heads, list) else [(None, heads)]:
            key = f"model.{name}" + ("" if number is None else f".{number}")
            inner = [] if "num_classes" in head else list(_sections_with("num_classes", head, key))
            yield from inner or [(key, head)]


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
            if head.get("out_channels") == before and "KernelUpdate" not in str(head.get("type")):
                head["out_channels"] = count
        head["num_classes"] = count
    if changed:
        console.say(f"The data has {count} classes, so num_classes is now {count} in {', '.join(changed)}.")
    return model


def ignored_label(model: Mapping[str, Any]) -> int:
    return next((head["ignore_index"] for _, head in heads_by_key(model) if "ignore_index" in head), IGNORE)


def class_weights_by_key(model: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """Each loss that lists a weight for every class: the list's key, the loss and its head."""
    for head_key, head in heads_by_key(model):
        for key, loss in _sections_with("class_weight", head.get("loss_decode"), f"{head_key}.loss_decode"):
            if isinstance(loss["class_weight"], list | tuple):
                yield f"{key}.class_weight", loss, head


def fit_class_weights(model: Mapping[str, Any], chosen: Collection[str]) -> None:
    """Drop inherited weights that were made for other classes, in place. `chosen` are the keys of the user's own."""
    for key, loss, head in class_weights_by_key(model):
        if (given := len(loss["class_weight"])) in (head["num_classes"], head.get("out_channels")):
            continue
        if key in chosen:
            raise InputError(
                f"{key} has {given} values, but there are {head['num_classes']} classes. Give one for each."
            )
        console.say(f"The inherited {key} is for {given} classes, so all classes now count equally.")
        loss["class_weight"] = None


def _sections_with(name: str, value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping) and name in value:
        yield key, value
    elif isinstance(value, Mapping | list | tuple):
        for part, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _sections_with(name, item, f"{key}.{part}")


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
