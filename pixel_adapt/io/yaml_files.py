"""YAML as configs and settings are read."""

from typing import Any

import yaml

from pixel_adapt.errors import InputError
from pixel_adapt.io.arithmetic import calculate


class _StrictLoader(yaml.SafeLoader):
    """PyYAML keeps only the last of two equal keys, which would drop a whole section without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value} is set twice; merge the two", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _calculated(loader: yaml.SafeLoader, node: yaml.SequenceNode) -> object:
    """Detectron2's own RetinaNet config computes its anchor sizes with `eval`."""
    try:
        (text,) = loader.construct_sequence(node)
        return calculate(str(text))
    except ValueError as error:
        raise yaml.MarkedYAMLError(problem=f"no code is run, and {error}", problem_mark=node.start_mark) from error


_StrictLoader.add_constructor("tag:yaml.org,2002:python/object/apply:eval", _calculated)


def parse_yaml(text: str | bytes, origin: object) -> Any:
    try:
        return yaml.load(text, _StrictLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from error
