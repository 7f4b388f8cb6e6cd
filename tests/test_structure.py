"""What import-linter cannot see: who uses whose private names."""

import ast
from collections import defaultdict
from pkgutil import resolve_name

from hf_tokplug.hf import compatibility
from tests.corpora import ROOT


def is_private(name):
    is_of_named_tuples = name in ("_asdict", "_fields", "_replace")
    return name.startswith("_") and not name.endswith("__") and not is_of_named_tuples


def private_names():
    """By package: the private names that it defines, and those that it imports, reads or has as methods."""
    defined = defaultdict(set)
    used = defaultdict(set)
    for path in (ROOT / "hf_tokplug").rglob("*.py"):
        package = path.relative_to(ROOT).parts[1]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match node:
                case ast.ClassDef(name, _, _, body):
                    defined[package].add(name)
                    used[package] |= {one.name for one in body if isinstance(one, ast.FunctionDef)}  # may override
                case ast.FunctionDef(name) | ast.Name(name, ast.Store()):
                    defined[package].add(name)
                case ast.Attribute(ast.Name("self" | "cls"), name, ast.Store()):
                    defined[package].add(name)
                case ast.Attribute(_, name) | ast.alias(name):
                    used[package].add(name)
    return [{package: set(filter(is_private, names)) for package, names in one.items()} for one in (defined, used)]


DEFINED, USED = private_names()
LISTED = {
    name
    for table in (compatibility.PRIVATE_METHODS, compatibility.PRIVATE_ATTRIBUTES)
    for name in sum(table.values(), ())
}


def test_no_package_uses_anothers_private_names():
    ours = set().union(*DEFINED.values()) - LISTED
    borrowed = {package: (names - DEFINED.get(package, set())) & ours for package, names in USED.items()}
    assert {package: names for package, names in borrowed.items() if names} == {}


def test_every_private_method_of_transformers_that_we_rely_on_is_listed():
    bases = ["PreTrainedTokenizer", "PreTrainedModel", "PreTrainedConfig", "GenerationMixin", "Pipeline"]
    classes = [resolve_name(f"transformers:{name}") for name in bases]
    theirs = {name for kind in classes for name in dir(kind) if callable(getattr(kind, name, None))}
    relied_on = set().union(*USED.values()) & theirs
    assert relied_on - LISTED == set()
