"""Statistics of a set of images that tell more about its camera than about its scenes."""
