"""Reading and writing: images, masks, settings, adapter files and the cache."""
