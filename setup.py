"""Compiles the inner loops. Set RIVER_SONAR_CHECKED=1 to build it with run-time checks."""

import os
import sys

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("RIVER_SONAR_CHECKED") == "1"
# No fused multiply-adds, so that every processor's copy of a loop gives the same bits.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
SANITISERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if CHECKED else []

engine = Extension(
    "*",
    ["river_sonar/*/*.pyx"],
    include_dirs=["river_sonar/engine"],
    depends=["river_sonar/engine/loops.h"],
    extra_compile_args=[] if sys.platform == "win32" else FLAGS + SANITISERS + ["-O1"] * CHECKED,
    extra_link_args=SANITISERS,
)
directives = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "annotation_typing": False,
}
setup(
    ext_modules=cythonize(
        engine,
        build_dir="build/checked" if CHECKED else "build/plain",
        compiler_directives=directives,
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
