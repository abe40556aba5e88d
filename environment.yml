name: pixel-adapt
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch=2.10.*=cpu*
  - torchvision=*=cpu*
  - detectron2=0.6=cpu*
  - numpy<2.3 # cityscapesscripts' evaluation crashes on later ones
  - setuptools<80 # keeps pkg_resources, which detectron2.model_zoo imports
  - py-opencv=*=headless*
  - pycocotools
  - scipy
  - scikit-learn
  - pip
