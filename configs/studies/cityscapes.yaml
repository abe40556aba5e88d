# The shallow-discriminators paper's Fig. 5, with our camera method beside it. The paper gives no levels for single
# distortions, so these are ours. It needs GPUs.
configs: cityscapes/base_mask_rcnn.yaml
distortions:
  blur: [1, 2, 3, 4, 5]
  noise: [10, 20, 30, 40, 50]
  jpeg: [34, 26, 18, 10, 5]
  jpeg2000: [36, 33, 30, 27]
  heif: [32, 37, 42, 47, 51]
  camera: [A, B, C, D, E, F]
methods:
  camera: {method: camera}
  camera, plain: {method: camera, recipe: plain}
  DAIS: {method: cyclegan, preset: paper, recipe: plain, settings: {discriminator: DAIS}}
  CDOD: {method: cyclegan, preset: paper, recipe: plain, settings: {discriminator: CDOD}}
  SD: {method: cyclegan, preset: paper, recipe: plain, settings: {discriminator: SD}}
  ESD: {method: cyclegan, preset: paper, recipe: plain, settings: {discriminator: ESD}}
