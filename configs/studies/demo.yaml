# Baseline, calibration alone, the default recipe and the oracle on generated streets under camera F.
configs: sample_mask_rcnn.yaml
methods:
  calibrated: {recipe: calibrate}
  calibrated and fine-tuned:
    options: {SOLVER.MAX_ITER: 300} # half of the oracle's
controls: false # they would take the demo past ten minutes on two cores
minutes_per_run: 1.5
