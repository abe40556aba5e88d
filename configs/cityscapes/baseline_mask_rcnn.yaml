_BASE_: base_mask_rcnn.yaml
OUTPUT_DIR: output/cityscapes/baseline
ADAPT:
  SCENARIO: baseline
