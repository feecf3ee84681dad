"""The direction of imports, as docs/architecture.md draws it."""

import ast
from pathlib import Path

import pytest

import hmax

PACKAGE = Path(hmax.__file__).parent

# Each imports only itself and those before it.
ORDER = """errors settings files threads types records boxes detections results kernels images
features models datasets evaluation training video batch server labelling client cli
__init__ __main__"""

# These also stay apart: the first imports none of the others.
APART = {
    "features.gabor": ["features.hog"],
    "features.hog": ["features.gabor"],
    "models.cascade": ["features.gabor", "models.ebim", "models.mutch_lowe"],
    "server": ["datasets", "evaluation", "training", "batch"],
    "training.solvers": ["datasets", "images", "training.data"],
    "training.data": ["training.cascade", "training.ebim", "training.classifier"],
}
HOMES = {
    "numba": ["kernels"],
    "llvmlite": ["kernels"],
    "sklearn": ["training"],
    "fastapi": ["server", "labelling"],
}


def imports_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def is_allowed(module, imported):
    def within(name, folder):
        return f"{name}.".startswith(f"{folder}.")

    library, _, name = imported.partition(".")
    if imported == "importlib.import_module":  # a name built from strings would hide from this
        return module == "__init__"
    if library != "hmax":
        return library not in HOMES or any(within(module, home) for home in HOMES[library])
    rank, imported_rank = (ORDER.split().index(each.split(".")[0]) for each in (module, name))
    barred = [
        other for folder, others in APART.items() if within(module, folder) for other in others
    ]
    return imported_rank <= rank and not any(within(name, other) for other in barred)


def test_every_import_points_the_right_way():
    imports = [
        (".".join(path.relative_to(PACKAGE).with_suffix("").parts), imported)
        for path in PACKAGE.rglob("*.py")
        for imported in imports_in(path.read_bytes())
    ]
    assert len(imports) > 1000
    assert [pair for pair in imports if not is_allowed(*pair)] == []


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("models.base", "def late():\n from hmax.training import train"),
        ("features.hog.c1", "from hmax.features import gabor"),
        ("server.app", "import hmax.datasets.loading"),
        ("features.pyramid", "import numba"),
        ("models.store", "from importlib import import_module"),
    ],
)
def test_a_wrong_import_would_be_seen(module, source):
    assert not is_allowed(module, *imports_in(source))
