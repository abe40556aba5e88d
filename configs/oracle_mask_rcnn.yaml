_BASE_: sample_mask_rcnn.yaml
ADAPT:
  SCENARIO: oracle
