"""The adversarial methods `cyclegan`, `cut` and `compact`, and the training loop that they share with `color`."""
