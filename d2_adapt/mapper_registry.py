"""The mappers that a config can name."""

from typing import Any

from detectron2.utils.registry import Registry

from pixel_adapt.errors import unknown_name

MAPPER_REGISTRY = Registry("ADAPT_MAPPER")
MAPPER_REGISTRY.__doc__ = """The mappers that ADAPT.TRAIN_MAPPER and ADAPT.TEST_MAPPER can name.

Each is called as `cls(cfg, is_train)`, and must apply the adapter itself. So subclass `AdaptTrainMapper` or
`AdaptTestMapper`. A training mapper with a `__call__` of its own trains with the plain recipe.

Example:
    >>> from d2_adapt import AdaptTrainMapper
    >>> @MAPPER_REGISTRY.register()
    ... class NoAugmentationMapper(AdaptTrainMapper):
    ...     @classmethod
    ...     def from_config(cls, cfg, is_train=True):
    ...         return super().from_config(cfg, is_train) | {"augmentations": []}
    >>> "NoAugmentationMapper" in MAPPER_REGISTRY
    True
"""
__test__ = {"MAPPER_REGISTRY": MAPPER_REGISTRY.__doc__}  # doctest does not look at instances


def mapper_class(name: str) -> Any:
    if name not in MAPPER_REGISTRY:
        raise unknown_name("mapper", name, [known for known, _ in MAPPER_REGISTRY])
    return MAPPER_REGISTRY.get(name)


def has_own_call(mapper_type: Any) -> bool:
    """Whether a mapper may do more to a sample than ours does."""
    return mapper_type.__call__ is not mapper_class("AdaptTrainMapper").__call__
