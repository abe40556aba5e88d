"""Neural generators as adapters. They are trained in `methods.gan`."""
