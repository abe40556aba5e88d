"""The `auto` method: fit a camera, choose how to change colour, and say how much of the gap that closes."""
