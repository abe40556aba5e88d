"""Reading a set's codec and its level from headers and pixels, without a search."""
