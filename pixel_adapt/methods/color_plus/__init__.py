"""The `color-plus` method: white balance, colour contrast, tone and illumination, drawn anew for each image."""
