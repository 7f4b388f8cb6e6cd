"""Finding the classes that other packages offer through entry points, and reading their settings.

A saved folder names an entry point and never a module, so opening a folder runs only code that the user has installed.
"""

import json
from importlib.metadata import EntryPoint, entry_points

from hf_tokplug.core.files import JsonObject

ENGINES = "hf_tokplug.engines"
PRE_TOKENIZERS = "hf_tokplug.pre_tokenizers"


def find_plugins(group: str) -> dict[str, EntryPoint]:
    """Find the installed entry points of a group, by name. None of their code runs until one is loaded."""
    return {entry_point.name: entry_point for entry_point in entry_points(group=group)}


def find_plugin(group: str, name: str) -> EntryPoint:
    entry_point = find_plugins(group).get(name)
    if entry_point is None:
        raise ValueError(f"No installed package offers {name!r} in the entry point group {group}. Install it.")
    return entry_point


def list_packages(entry_point: EntryPoint) -> tuple[str, ...]:
    """List the package that offers an entry point, so that its version can be saved with a tokenizer."""
    return () if entry_point.dist is None else (entry_point.dist.name,)


def read_settings(plugin: object) -> JsonObject:
    """Read the constructor's keywords from a plug-in's optional `settings()`, as they will come back from JSON."""
    settings = plugin.settings() if hasattr(plugin, "settings") else {}
    try:
        return json.loads(json.dumps({**settings}))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{type(plugin).__name__}.settings() must give a dict of JSON values: {error}.") from None
