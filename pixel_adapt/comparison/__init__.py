"""How different two sets of images look, without pairs or training: for `auto`, and for `pixel-adapt compare`."""
