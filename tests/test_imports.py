import ast
from pathlib import Path

import pytest

PLUGINS, DETECTRON, MMSEG = ("d2_adapt", "mmseg_adapt"), ("detectron2",), ("mmseg", "mmengine", "mmcv")
HIGHER = tuple(f"pixel_adapt.{name}" for name in ("methods", "training", "runs", "studies", "reports", "cli"))
FORBIDDEN = {
    "pixel_adapt": (*PLUGINS, *DETECTRON, *MMSEG, "tools", "benchmarks"),
    "d2_adapt": ("mmseg_adapt", *MMSEG, "tools", "benchmarks"),
    "mmseg_adapt": ("d2_adapt", *DETECTRON, "tools", "benchmarks"),
    "pixel_adapt/distortions": (*HIGHER, "torch"),
    "pixel_adapt/color": HIGHER,
    "pixel_adapt/files": HIGHER,
    "pixel_adapt/generators": HIGHER,
}


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_run_one_way(package):
    paths = (Path(__file__).parents[1] / package).rglob("*.py")
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert "numpy" in modules
    assert [module for module in modules if module.startswith(FORBIDDEN[package])] == []
