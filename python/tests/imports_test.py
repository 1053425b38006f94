"""The package's imports run one way."""

import ast
import graphlib
from pathlib import Path

import scalarjit as sj


def imported_by(path):
    """Those inside functions and under TYPE_CHECKING count too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level == 1:
            yield from [node.module] if node.module else (alias.name for alias in node.names)


def test_no_modules_import_each_other_in_a_circle():
    files = [*Path(sj.__file__).parent.glob("*.py*")]
    graph = {
        path.stem: set(imported_by(path))
        for path in files
        if path.suffix in (".py", ".pyi") and path.exists()
    }
    assert "_function_operator" in graph["_function"] and "_core" in graph
    graphlib.TopologicalSorter(graph).prepare()  # Its error lists the circle.
