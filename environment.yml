name: pixel-adapt
channels:
  - conda-forge
dependencies:
  - python=3.12 # Detectron2 has no build past 3.13, and mmcv 2.1 does not build on 3.13
  - pytorch=2.10.*=cpu*
  - torchvision=*=cpu*
  - detectron2=0.6=cpu*
  - numpy<2.3 # cityscapesscripts' evaluation crashes on later ones
  - setuptools<80 # keeps pkg_resources, which mmcv's build, mmseg:: bases and detectron2.model_zoo import
  - py-opencv=*=headless*
  - pycocotools
  - scipy
  - numba
  - ninja # builds mmcv on all cores
  - pip
