_BASE_: base_mask_rcnn.yaml
OUTPUT_DIR: output/cityscapes/oracle
ADAPT:
  SCENARIO: oracle
