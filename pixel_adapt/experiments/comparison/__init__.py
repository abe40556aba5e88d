"""`pixel-adapt compare`: the gap between two sets of images, as sentences and as a page."""
