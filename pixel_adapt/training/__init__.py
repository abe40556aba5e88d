"""The one training loop behind all learned methods, and the parts that their games share."""
