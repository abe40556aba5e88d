"""The `auto` method: try the others, and keep the simplest that closes the gap."""
