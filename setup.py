"""Compiles the hot loops and the subword kernels.

Where that fails, the install goes on. The loops then run as plain Python, and Rust does the kernels' work.
"""

import os
import re
from pathlib import Path

import pybind11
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

cpp_flags = ["/std:c++20", "/EHsc"] if os.name == "nt" else [*flags, "-std=c++20", "-fvisibility=hidden"]
sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if CHECKS_BOUNDS else []
checks = ["-O1", "-UNDEBUG", "-D_GLIBCXX_ASSERTIONS"] if CHECKS_BOUNDS else []


def describe_cpp_module(name: str, source: Path) -> Extension:
    return Extension(
        name,
        [source.as_posix()],
        depends=[path.as_posix() for path in sorted(source.parent.glob("*.h"))],
        include_dirs=[pybind11.get_include()],
        extra_compile_args=[*cpp_flags, *checks, *sanitizers],
        extra_link_args=sanitizers,
        language="c++",
    )


extensions = [  # the kernels take longest, so they start first
    describe_cpp_module(
        "hf_tokplug.engines.subword.compiled._kernels", Path("hf_tokplug/engines/subword/compiled/kernels/module.cpp")
    ),
    describe_cpp_module("hf_tokplug.batching._lists", Path("hf_tokplug/batching/_lists.cpp")),
    *extensions,
]
for extension in extensions:
    extension.optional = not CHECKS_BOUNDS  # cythonize does not pass this on

setup(ext_modules=extensions, options={"build": {"build_base": build_folder}, "build_ext": {"parallel": True}})
