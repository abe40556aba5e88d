"""The `cut` method: the ablation in section III-D of the shallow-discriminators paper."""
