"""Imports point one way: cli, then files and clusters, then estimators, then the engine."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import ebbscan

ROOT = Path(ebbscan.__file__).parent
LAYERS = [
    {"engine"},
    {"batch", "stream", "outliers", "scores", "validation"},
    {"table", "report", "checkpoint", "distributed"},
    {"cli", "__main__"},
]
HEIGHTS = {name: height for height, names in enumerate(LAYERS) for name in names}


def imports_in(path):
    package = ".".join(path.relative_to(ROOT.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            homes = ebbscan._HOMES if module == "ebbscan" else {}
            yield from (f"{module}.{homes.get(alias.name, alias.name)}" for alias in node.names)


@pytest.mark.parametrize("part", sorted({path.stem for path in ROOT.iterdir()} - {"__init__", "__pycache__", "py"}))
def test_no_import_points_upward(part):
    paths = [*(ROOT / part).rglob("*.py"), *ROOT.glob(f"{part}.py")]
    assert paths
    for path in paths:
        for name in imports_in(path):
            top, _, rest = name.partition(".")
            if top == "ebbscan":
                assert HEIGHTS.get(rest.split(".")[0], 0) <= HEIGHTS[part], f"{path} imports {name}"
            assert not (part == "engine" and top == "sklearn"), f"{path} imports {name}"
