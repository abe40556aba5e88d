"""Applying an adapter: the interface, its kinds, and loading one from a file or a spec. Nothing here fits one."""
