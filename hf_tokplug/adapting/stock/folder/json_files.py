"""Changing a JSON file of the source no more than is necessary.

transformers reads many layouts and writes only its newest, which older releases and other programs may not read. So
we do not save what it writes. We compare what it writes before and after a change, and make that change in the file.
"""

import json

from hf_tokplug.core.files import JsonObject


def carry_changes(stored: JsonObject, before: JsonObject, after: JsonObject) -> JsonObject:
    """Make in `stored` the changes that lead from `before` to `after`, also within nested objects.

    Examples:
        >>> carry_changes({"size": 5, "old_name": 1}, {"size": 5, "new_name": 1}, {"size": 8, "new_name": 1})
        {'size': 8, 'old_name': 1}
    """
    changed = {name: value for name, value in stored.items() if name in after or name not in before}
    for name, value in after.items():
        if value != before.get(name):
            versions = (stored.get(name), before.get(name), value)
            is_nested = all(isinstance(version, dict) for version in versions)
            changed[name] = carry_changes(stored[name], before[name], value) if is_nested else value
    return changed


def encode_json(content: JsonObject) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode()
