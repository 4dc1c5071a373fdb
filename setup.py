"""Compiles the inner loops. Set RIVER_SONAR_CHECKED=1 to build them with run-time checks."""

import os
import sys
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("RIVER_SONAR_CHECKED") == "1"
# No fused multiply-adds, so that every processor's copy of a loop gives the same bits.
FLAGS = ["-O1" if CHECKED else "-O3", "-g0", "-ffp-contract=off"]
FLAGS += ["-fno-math-errno", "-fno-trapping-math"]
SANITISERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if CHECKED else []
# Cython's own support code, built once and not into every module.
SUPPORT = "river_sonar.engine.support"
HEADERS = glob("river_sonar/**/*.h", recursive=True)

options = {
    "include_dirs": ["river_sonar/engine"],
    "extra_compile_args": [] if sys.platform == "win32" else FLAGS + SANITISERS,
    "extra_link_args": SANITISERS,
}
extensions = [
    Extension("*", ["river_sonar/**/*.pyx"], depends=HEADERS, **options),
    Extension(SUPPORT, ["river_sonar/engine/support.c"], **options),
]
directives = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
    "cpow": True,
    "auto_pickle": False,
    "annotation_typing": False,
}
setup(
    ext_modules=cythonize(
        extensions,
        nthreads=2,
        build_dir="build/checked" if CHECKED else "build/plain",
        compiler_directives=directives,
        shared_utility_qualified_name=SUPPORT,
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
