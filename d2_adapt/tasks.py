"""What a config's model predicts, and the keys that differ between its families."""

from detectron2.config import CfgNode

MASKS, BOXES, KEYPOINTS = "segm", "bbox", "keypoints"  # as pycocotools names them


def task_of(cfg: CfgNode) -> str:
    """What the headline metric scores."""
    return MASKS if cfg.MODEL.MASK_ON else KEYPOINTS if cfg.MODEL.KEYPOINT_ON else BOXES


def head_section(cfg: CfgNode) -> str:
    """The section with NUM_CLASSES and SCORE_THRESH_TEST."""
    return "MODEL.RETINANET" if cfg.MODEL.META_ARCHITECTURE == "RetinaNet" else "MODEL.ROI_HEADS"
