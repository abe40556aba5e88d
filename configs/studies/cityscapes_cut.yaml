# The paper's ablation, Fig. 7. Give it the --output of cityscapes.yaml, and the oracles and controls are not run again.
configs: cityscapes/base_mask_rcnn.yaml
distortions:
  camera: [A, B, C, D, E, F]
methods:
  BD-A: {method: cut, preset: paper, recipe: plain, settings: {discriminator: BD-A}}
  SD-A: {method: cut, preset: paper, recipe: plain, settings: {discriminator: SD-A}}
  ESD-A: {method: cut, preset: paper, recipe: plain, settings: {discriminator: ESD-A}}
