"""Networks as adapters: running them in tiles, on a device, and importing them. Training them is in `training`."""
