# The paper's matrix in small, for a CPU: generated streets, which need no download.
configs: sample_mask_rcnn.yaml
distortions:
  camera: [A, C, F]
  jpeg: [18, 5]
  noise: [20, 50]
methods:
  camera: {method: camera}
  camera, plain: {method: camera, recipe: plain}
  compact: {method: compact, recipe: plain}
  SD: {method: cyclegan, recipe: plain, settings: {discriminator: SD}}
  DAIS: {method: cyclegan, recipe: plain, settings: {discriminator: DAIS}}
minutes_per_run: 2
