"""Reading and writing: images, masks, adapter files, digests."""
