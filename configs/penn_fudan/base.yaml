# Penn-Fudan pedestrians under camera F. Images are split in blocks of ten neighbouring numbers:
# 30 are set aside for tuning, and serve the three folds of the other 140 as unlabelled target images.
# The results are for a copy of the set with 256 rows, so that the camera acts at the size that the network sees.
_BASE_: ../slim_mask_rcnn.yaml
ADAPT:
  DATA_ROOT: datasets/PennFudanPed
  MASK_CLASS: person
  SOURCE:
    TRAIN: {IMAGES: PNGImages, LABELS: PedMasks}
    TEST: {IMAGES: PNGImages, LABELS: PedMasks}
    SPARE:
      IMAGES: PNGImages
      MATCH: ["FudanPed000[07]?", "PennPed000[09]?"]
  TARGET:
    DISTORTION: camera:F
