import ast
import pkgutil
from pathlib import Path

OURS = ("pixel_adapt", "d2_adapt", "mmseg_adapt")


def test_what_the_benchmarks_import_from_the_product_exists():
    """They are too slow to run here, and some need libraries that the tests do not."""
    trees = [ast.parse(path.read_bytes()) for path in (Path(__file__).parents[1] / "benchmarks").rglob("*.py")]
    imports = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    names = {f"{node.module}.{one.name}" for node in imports if node.module.startswith(OURS) for one in node.names}
    assert len([pkgutil.resolve_name(name) for name in names]) > 20
