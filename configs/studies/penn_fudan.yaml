# Real photographs on a CPU: three folds of Penn-Fudan.
configs: [penn_fudan/fold1.yaml, penn_fudan/fold2.yaml, penn_fudan/fold3.yaml]
distortions:
  camera: [A, B, C, D, E, F]
  jpeg: 5
  jpeg2000: 27
  heif: 47
  noise: 50
methods:
  camera: {method: camera}
  camera, plain: {method: camera, recipe: plain}
recipe_options:
  SOLVER.MAX_ITER: 275 # with the calibration, as long as the 300 of plain fine-tuning
minutes_per_run: 4
