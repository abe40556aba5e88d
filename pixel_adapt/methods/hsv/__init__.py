"""The `hsv` method: the handcrafted baseline of the colour-space paper's Appendix B."""
