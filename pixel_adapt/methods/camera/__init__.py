"""The `camera` method: blur, noise and JPEG, with parameters estimated from unpaired images."""
