"""What runs have won, as a page and as tables."""
