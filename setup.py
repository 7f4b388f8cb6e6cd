"""Compiles the hot loops. Where that fails, the install goes on, and the same files run as plain Python."""

import os
import re
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# The loops prove their own bounds. This switch lets the tests check those proofs.
CHECKS_BOUNDS = os.environ.get("TOKPLUG_CHECK_BOUNDS") == "1"
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKS_BOUNDS,
    "initializedcheck": CHECKS_BOUNDS,
    "wraparound": False,
    "cdivision": True,
}
IMPORTS_CYTHON = re.compile(r"^(import|from) cython\b", re.MULTILINE)

sources = [path for path in sorted(Path("hf_tokplug").rglob("*.py")) if IMPORTS_CYTHON.search(path.read_text("utf-8"))]
# Some Pythons are built with -O2, under which the loops are not vectorised.
flags = [] if os.name == "nt" else ["-O3", "-g0"]
extensions = [
    Extension(".".join(path.with_suffix("").parts), [path.as_posix()], extra_compile_args=flags) for path in sources
]
build_folder = "build/checked" if CHECKS_BOUNDS else "build/fast"
extensions = cythonize(extensions, compiler_directives=DIRECTIVES, build_dir=build_folder, quiet=True)
for extension in extensions:
    extension.optional = True  # cythonize does not pass this on

setup(ext_modules=extensions, options={"build": {"build_base": build_folder}, "build_ext": {"parallel": True}})
