"""pixel-adapt inside MMSegmentation. Naming it in `custom_imports` registers its parts."""

# First, since it sets a variable that OpenCV reads at import.
import pixel_adapt  # noqa: F401

# isort: split
from mmseg_adapt.checkpoints import SafeCheckpointHook
from mmseg_adapt.datasets import (
    HYTADataset,
    LabelMeDataset,
    MaskFolderDataset,
    SWIMSEGDataset,
    SyntheticSkyDataset,
    WSISEGDataset,
)
from mmseg_adapt.hooks import PreviewHook, ProgressHook, QuickResumeHook
from mmseg_adapt.metric import ClassScoresMetric
from mmseg_adapt.sky_segmentor import SkySegmentor
from mmseg_adapt.transforms import LoadClassMask, LoadUprightImage, PixelAdapt, PixelAdaptCrop, RandomExposure

__all__ = [
    "ClassScoresMetric",
    "HYTADataset",
    "LabelMeDataset",
    "LoadClassMask",
    "LoadUprightImage",
    "MaskFolderDataset",
    "PixelAdapt",
    "PixelAdaptCrop",
    "PreviewHook",
    "ProgressHook",
    "QuickResumeHook",
    "RandomExposure",
    "SWIMSEGDataset",
    "SafeCheckpointHook",
    "SkySegmentor",
    "SyntheticSkyDataset",
    "WSISEGDataset",
]
