"""Speed and memory through each interface, beside the peers. `make bench` runs it."""
