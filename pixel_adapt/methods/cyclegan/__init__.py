"""The `cyclegan` method: section II-A of the shallow-discriminators paper."""
