# Generated street scenes, a simulated camera, and a network that learns them from nothing in minutes.
_BASE_: slim_mask_rcnn.yaml
MODEL:
  WEIGHTS: ""
  BACKBONE:
    NAME: build_small_resnet_fpn_backbone
    FREEZE_AT: 0
  RESNETS:
    NORM: BN
    STEM_OUT_CHANNELS: 16
    RES2_OUT_CHANNELS: 24
    OUT_FEATURES: [res2, res3, res4]
  FPN:
    IN_FEATURES: [res2, res3, res4]
    OUT_CHANNELS: 32
  ANCHOR_GENERATOR:
    SIZES: [[24, 40, 64]]
    ASPECT_RATIOS: [[0.4, 2.4]]
  RPN:
    IN_FEATURES: [p3]
    POST_NMS_TOPK_TRAIN: 100
    POST_NMS_TOPK_TEST: 60
  ROI_HEADS:
    IN_FEATURES: [p2]
    BATCH_SIZE_PER_IMAGE: 32
    POSITIVE_FRACTION: 0.4
  ROI_BOX_HEAD:
    FC_DIM: 128
    POOLER_SAMPLING_RATIO: 1
    CLS_AGNOSTIC_BBOX_REG: True
  ROI_MASK_HEAD:
    CONV_DIM: 32
    NUM_CONV: 2
    POOLER_SAMPLING_RATIO: 1
    CLS_AGNOSTIC_MASK: True
INPUT:
  MIN_SIZE_TRAIN: [128]
  MIN_SIZE_TEST: 128
DATALOADER:
  NUM_WORKERS: 0
SOLVER:
  MAX_ITER: 600
  BASE_LR: 0.0015
  CHECKPOINT_PERIOD: 300
TEST:
  DETECTIONS_PER_IMAGE: 30
ADAPT:
  SOURCE:
    TRAIN: {IMAGES: "sample:train"}
    TEST: {IMAGES: "sample:val"}
    SPARE: {IMAGES: "sample:test"}
  TARGET:
    DISTORTION: camera:F
  CLEAN:
    MAX_ITER: 1200
    BASE_LR: 0.002
