"""The `pixel-adapt` command."""
