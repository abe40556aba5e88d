"""The `color` method: the colour-space paper's generator and discriminator, trained in two stages."""
