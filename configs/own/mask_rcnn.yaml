# Copy this file anywhere and fill in your folders. docs/your-camera.md walks through it.
_BASE_: slim_mask_rcnn.yaml
ADAPT:
  SOURCE:
    TRAIN:
      IMAGES: data/clean/images
      LABELS: data/clean/instances.json # or a gtFine split, or a folder of instance-mask PNGs
  TARGET:
    IMAGES: data/camera # unlabelled
    # With labels for some of the camera's images, the run also measures what it won:
    # TEST:
    #   IMAGES: data/camera_test/images
    #   LABELS: data/camera_test/instances.json
