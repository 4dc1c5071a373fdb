"""The layout. import-linter reads only Python, so this holds Cython sources to the same layers."""

import re
import tomllib
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IMPORT = re.compile(r"^\s*from (\.\S*|river_sonar\S*) c?import \(?\s*(\w+)", re.MULTILINE)


def test_cython_imports_point_down_the_layers():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    depth = {name.strip("()"): at for at, layer in enumerate(layers) for name in layer.split(" | ")}
    crossings = set()
    for path in (ROOT / "river_sonar").rglob("*.p[xy][dix]"):
        folders = path.relative_to(ROOT).parent.parts
        own = (*folders, path.stem)[1]
        for module, name in IMPORT.findall(path.read_text("utf-8")):
            imported = f"{resolve_name(module, '.'.join(folders))}.{name}".split(".")[1]
            if imported != own:
                crossings.add((own, imported, path.name))
    assert crossings
    assert not [crossing for crossing in crossings if depth[crossing[0]] >= depth[crossing[1]]]


def test_no_name_of_a_class_means_two_things():
    defined = re.compile(
        r"^(?:c?p?def )?(?:class|struct|enum) _?(\w+)|^_?([A-Z][a-z]\w*) = (?!TypeVar)",
        re.MULTILINE,
    )
    modules = defaultdict(set)
    for path in (ROOT / "river_sonar").rglob("*"):
        if path.suffix in (".py", ".pyx", ".pxd", ".pxi"):
            text = path.read_text("utf-8")
            if path.suffix == ".pxd":  # it only declares its classes
                text = text.replace("cdef class", "")
            for name, alias in defined.findall(text):
                modules[name or alias].add(path.with_suffix(""))
    assert "Monitor" in modules
    assert not {name: paths for name, paths in modules.items() if len(paths) > 1}
