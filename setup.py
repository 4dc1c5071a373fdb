"""Compiles the inner loops. Set RIVER_SONAR_CHECKED=1 to build them with run-time checks."""

import gc
import os
import re
import sys
from glob import glob
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("RIVER_SONAR_CHECKED") == "1"
# No fused multiply-adds, so that every processor's copy of a loop gives the same bits.
FLAGS = ["-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
FLAGS += [] if CHECKED else ["-w", "-pipe"]
# A module's set-up is its longest function, and runs once.
FLAGS += ['-DCYTHON_SMALL_CODE=__attribute__((cold, optimize("O0")))'] * (sys.platform == "linux")
SANITISERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if CHECKED else []
# Cython's own support code, built once and not into every module.
SUPPORT = "river_sonar.engine.support"
# Optimising is most of the build's time. These spend theirs in calls to Python, or are seldom used.
LEVELS = {
    "-O1": "clock columns departure dispatch fields filter_step policy rollcall scorer step",
    "-Og": "category causes holds lock pages support transfer untested",
}
LEVEL = {module: level for level, modules in LEVELS.items() for module in modules.split()}
# In the engine's other modules the same goes for `def` functions, properties and Cython's helpers.
FACING_PYTHON = re.compile(
    r"^static (?!CYTHON_)[^\n;=(]*\b__(pyx_(p[fw]|tp|[gs]etprop)|Pyx)_[^\n;=]*\) \{$", re.MULTILINE
)
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
    "cpow": True,
    "auto_pickle": False,
    "annotation_typing": False,
    "emit_code_comments": False,
    "binding": False,
    "optimize.unpack_method_calls": False,
}


def extension(source: Path) -> Extension:
    level = "-Og" if CHECKED else LEVEL.get(source.stem, "-O3")
    return Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        depends=glob("river_sonar/**/*.h", recursive=True),
        include_dirs=["river_sonar/engine"],
        extra_compile_args=[] if sys.platform == "win32" else [level, *FLAGS, *SANITISERS],
        extra_link_args=SANITISERS,
    )


def size_with_includes(source: Path) -> int:
    included = re.findall(r'^include "(.+)"', source.read_text("utf-8"), re.MULTILINE)
    return sum(os.path.getsize(source.parent / name) for name in (source.name, *included))


def hurry(module: Extension) -> Extension:
    """Have GCC spend little time on the generated functions that a row does not pass through."""
    is_optimised = "-O3" in module.extra_compile_args and sys.platform == "linux"
    if is_optimised and module.name.startswith("river_sonar.engine."):
        source = Path(module.sources[0])
        text, n_found = FACING_PYTHON.subn(
            r'__attribute__((optimize("Og"))) \g<0>', source.read_text("utf-8")
        )
        if n_found:
            source.write_text(text, "utf-8")
    return module


if __name__ == "__main__":  # Cython's workers import this file, where they cannot fork
    gc.set_threshold(200_000)  # or Cython spends a fifth of its time collecting garbage
    # The largest first, so that the cores finish together.
    sources = sorted(Path("river_sonar").rglob("*.pyx"), key=size_with_includes, reverse=True)
    modules = cythonize(
        [*map(extension, [Path("river_sonar/engine/support.c"), *sources])],
        nthreads=min(os.cpu_count() or 1, 8),
        build_dir="build/checked" if CHECKED else "build/plain",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SUPPORT,
    )
    setup(ext_modules=[*map(hurry, modules)], options={"build_ext": {"parallel": os.cpu_count()}})
