# The paper's matrix in small, for a CPU: generated streets, which need no download.
configs: sample_mask_rcnn.yaml
distortions:
  camera: [A, C, F]
  jpeg: [18, 5]
  noise: [20, 50]
methods:
  camera: {method: camera}
  compact: {method: compact}
  SD: {method: cyclegan, settings: {discriminator: SD}}
  DAIS: {method: cyclegan, settings: {discriminator: DAIS}}
minutes_per_run: 2
