"""What a config's model predicts, and the keys that differ between its families."""

from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.structures import Instances

# As pycocotools and Detectron2's evaluators name them
MASKS, BOXES, KEYPOINTS = "segm", "bbox", "keypoints"
SEMANTIC, PANOPTIC, PROPOSALS = "sem_seg", "panoptic_seg", "box_proposals"
_FAMILIES = {"SemanticSegmentor": SEMANTIC, "PanopticFPN": PANOPTIC, "ProposalNetwork": PROPOSALS}


def task_of(cfg: CfgNode) -> str:
    """What the headline metric scores."""
    of_objects = MASKS if cfg.MODEL.MASK_ON else KEYPOINTS if cfg.MODEL.KEYPOINT_ON else BOXES
    return _FAMILIES.get(cfg.MODEL.META_ARCHITECTURE, of_objects)


def head_section(cfg: CfgNode) -> str:
    """The section with NUM_CLASSES and SCORE_THRESH_TEST."""
    return "MODEL.RETINANET" if cfg.MODEL.META_ARCHITECTURE == "RetinaNet" else "MODEL.ROI_HEADS"


def instances_of(output: dict[str, Any]) -> Instances:
    """A model's objects in one image, on the CPU. Proposals count as detections of class 0."""
    if "instances" in output:
        return output["instances"].to("cpu")
    found = output["proposals"].to("cpu")
    fields = {"scores": found.objectness_logits.sigmoid(), "pred_classes": torch.zeros(len(found), dtype=torch.int64)}
    return Instances(found.image_size, pred_boxes=found.proposal_boxes, **fields)
