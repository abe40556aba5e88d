import ast
from pathlib import Path

import pytest

FORBIDDEN = {
    "pixel_adapt": {"d2_adapt", "mmseg_adapt", "detectron2", "mmseg", "mmengine", "mmcv"},
    "d2_adapt": {"mmseg_adapt", "mmseg", "mmengine", "mmcv"},
    "mmseg_adapt": {"d2_adapt", "detectron2"},
}


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_run_one_way(package):
    paths = (Path(__file__).parents[1] / package).rglob("*.py")
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert "numpy" in modules
    assert not {module.split(".")[0] for module in modules} & FORBIDDEN[package]
