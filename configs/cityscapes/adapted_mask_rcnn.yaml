_BASE_: base_mask_rcnn.yaml
OUTPUT_DIR: output/cityscapes/adapted
ADAPT:
  SCENARIO: adapted
