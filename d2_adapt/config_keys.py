"""What Detectron2's config keys mean to a run."""

from pixel_adapt.experiments.runs.identity import ConfigKeys

KEYS = ConfigKeys(
    folder="OUTPUT_DIR",
    weights="MODEL.WEIGHTS",
    iterations="SOLVER.MAX_ITER",
    ignored=(
        "MODEL.DEVICE",
        "DATALOADER.NUM_WORKERS",
        "SOLVER.CHECKPOINT_PERIOD",
        "TEST.EVAL_PERIOD",
        "DATASETS.T",
        *(f"ADAPT.{key}" for key in ("DEVICE", "PREVIEW_PERIOD", "SCENARIO", "RECIPE", "ADAPTER", "METHOD", "PRESET")),
        *(f"ADAPT.{key}" for key in ("IMPORTS", "KEEP_CLEAN", "SETTINGS", "MINUTES")),
        *(f"ADAPT.{key}" for key in ("CLASSES", "DATA_ROOT", "SOURCE.", "TARGET.", "SAMPLE.")),
    ),
    # Not TEST.PRECISE_BN, which changes the weights.
    testing=(
        *(f"TEST.{key}" for key in ("AUG.", "DETECTIONS_PER_IMAGE", "EXPECTED_RESULTS", "KEYPOINT_OKS_SIGMAS")),
        *("INPUT.MIN_SIZE_TEST", "INPUT.MAX_SIZE_TEST", "MODEL.ROI_HEADS.SCORE_THRESH_TEST"),
        "MODEL.RETINANET.SCORE_THRESH_TEST",
    ),
    schedule=("SOLVER.STEPS",),
)
