# The environment that most MMSegmentation users have. Both plugins' tests run in it too.
name: pixel-adapt-classic
channels:
  - conda-forge
dependencies:
  - python=3.10
  - pytorch=2.1.*=cpu*
  - torchvision=*=cpu*
  - detectron2=0.6=cpu*
  - mmcv=2.1.0=cpu*
  - mmengine=0.10.7
  - numpy=1.23.5
  - setuptools<80
  - py-opencv=*=headless*
  - pycocotools
  - scipy
  - numba
  - pip
