"""pixel-adapt inside Detectron2."""

# First, since it sets a variable that OpenCV reads at import.
import pixel_adapt  # noqa: F401

# isort: split
from d2_adapt.augmentation import AdaptAugmentation, AdaptTransform
from d2_adapt.backbone import build_small_resnet_fpn_backbone
from d2_adapt.config import add_adapt_config
from d2_adapt.evaluation.cityscapes import CityscapesMaskEvaluator
from d2_adapt.evaluation.coco import CocoBoxEvaluator, CocoMaskEvaluator
from d2_adapt.mapper_registry import MAPPER_REGISTRY
from d2_adapt.mappers import AdaptTestMapper, AdaptTrainMapper, build_mapper
from d2_adapt.network import calibrate
from d2_adapt.plan import prepare

__all__ = [
    "MAPPER_REGISTRY",
    "AdaptAugmentation",
    "AdaptTestMapper",
    "AdaptTrainMapper",
    "AdaptTransform",
    "CityscapesMaskEvaluator",
    "CocoBoxEvaluator",
    "CocoMaskEvaluator",
    "add_adapt_config",
    "build_mapper",
    "build_small_resnet_fpn_backbone",
    "calibrate",
    "prepare",
]
