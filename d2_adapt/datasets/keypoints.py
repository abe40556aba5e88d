"""Whether a dataset's keypoints fit the model."""

from detectron2.config import CfgNode

from d2_adapt.datasets.dataset import Dataset
from pixel_adapt.errors import InputError

COCO_KEYPOINTS = 17


def check_keypoints(cfg: CfgNode, dataset: Dataset) -> None:
    """Also gives hidden keypoints to the objects that have none, as COCO's own files do."""
    count, items = cfg.MODEL.ROI_KEYPOINT_HEAD.NUM_KEYPOINTS, [i for one in dataset.records for i in one["annotations"]]
    if not items:
        return
    lengths = {len(item["keypoints"]) for item in items if "keypoints" in item}
    if lengths != {3 * count} or len(dataset.metadata.get("keypoint_names", ())) != count:
        raise InputError(
            f"The model has {count} keypoints. {dataset.location} must name as many in its category, and give three "
            "numbers for each. Correct the labels, or MODEL.ROI_KEYPOINT_HEAD.NUM_KEYPOINTS."
        )
    if (len(cfg.TEST.KEYPOINT_OKS_SIGMAS) or COCO_KEYPOINTS) != count:
        raise InputError(f"Keypoint AP needs a tolerance for each of the {count} points. Set TEST.KEYPOINT_OKS_SIGMAS.")
    for item in items:
        item.setdefault("keypoints", [0] * (3 * count))
