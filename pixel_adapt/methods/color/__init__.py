"""The colour methods: `color`, `color-plus`, `hsv` and `histogram`."""
