# Baseline, adapted and oracle on generated streets under camera F.
configs: sample_mask_rcnn.yaml
controls: false # they would take the demo past ten minutes on two cores
minutes_per_run: 2.5
