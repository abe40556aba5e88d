"""What a sky camera's operator gets from a trained model: a record of cloud cover, and frames to label."""
