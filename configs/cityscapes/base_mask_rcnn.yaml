# The shallow-discriminators paper, section III-A: fine-tune the model zoo's Cityscapes Mask R-CNN.
_BASE_: ../base_mask_rcnn.yaml
MODEL:
  WEIGHTS: detectron2://Cityscapes/mask_rcnn_R_50_FPN/142423278/model_final_af9cf5.pkl
INPUT:
  MIN_SIZE_TRAIN: [800, 832, 864, 896, 928, 960, 992, 1024]
  MAX_SIZE_TRAIN: 2048
  MIN_SIZE_TEST: 1024
  MAX_SIZE_TEST: 2048
SOLVER:
  IMS_PER_BATCH: 4
  BASE_LR: 0.01
  STEPS: [18000]
  MAX_ITER: 24000
TEST:
  EVAL_PERIOD: 8000
ADAPT:
  DATA_ROOT: datasets/cityscapes
  SOURCE:
    TRAIN: {IMAGES: leftImg8bit/train, LABELS: gtFine/train}
    TEST: {IMAGES: leftImg8bit/val, LABELS: gtFine/val}
    # The paper learns the camera from the validation and test splits, which are these cities.
    SPARE:
      IMAGES: leftImg8bit
      MATCH: [frankfurt_*, lindau_*, munster_*, berlin_*, bielefeld_*, bonn_*, leverkusen_*, mainz_*, munich_*]
  TARGET:
    DISTORTION: camera:F
