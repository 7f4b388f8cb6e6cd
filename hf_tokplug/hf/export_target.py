"""Whether `AutoTokenizer` would follow a tokenizer.json that is put into a checkpoint's folder.

Most stock classes take only the vocabulary from that file, and build the rest as they always do.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from tokenizers import Tokenizer

from hf_tokplug.engines.subword.tokenizer_json.parts import list_steps
from hf_tokplug.hf.pretrained import open_pretrained
from hf_tokplug.serialization import canary
from hf_tokplug.serialization.export import Plain
from hf_tokplug.serialization.folder import CONFIG_FILE, PLAIN_CLASS, PLAIN_FILE, is_ours
from hf_tokplug.serialization.settings_files import (
    ADDED_TOKENS_FILE,
    MODEL_CONFIG_FILE,
    SPECIAL_TOKENS_FILE,
    names_a_class,
    read_json_object,
)

_SETTINGS_FILES = (CONFIG_FILE, MODEL_CONFIG_FILE, SPECIAL_TOKENS_FILE, ADDED_TOKENS_FILE)
_VOCABULARY_FILES = ("vocab.*", "merges.txt", "tekken.json", "*.model", "*.spm")


def check_folder_would_follow(plain: Plain, path: Path) -> None:
    """Raise a ValueError if, with `plain` at this path, its folder would open as a tokenizer that gives other ids."""
    folder = path.parent
    if path.name != PLAIN_FILE:
        return
    config = read_json_object(folder / CONFIG_FILE)
    has_own_copy = is_ours(config) and config.get("tokenizer_class") == PLAIN_CLASS and path.is_file()
    if has_own_copy and path.read_bytes() != plain.text.encode():
        raise ValueError(f"{path} belongs to another tokenizer that is saved there. Use save_pretrained to replace it.")
    if not names_a_class(folder):
        return
    # transformers chooses a class by many rules, so we try it on a copy.
    with TemporaryDirectory() as temporary:
        trial = Path(temporary)
        for pattern in (*_SETTINGS_FILES, *_VOCABULARY_FILES):
            for file in filter(Path.is_file, folder.glob(pattern)):
                shutil.copyfile(file, trial / file.name)
        plain.tokenizer.save(str(trial / PLAIN_FILE), pretty=False)
        other_class = _find_differing_class(trial, plain.tokenizer)
        if other_class is None:
            return
        (trial / CONFIG_FILE).write_text(json.dumps(config | {"tokenizer_class": PLAIN_CLASS}))
        plain_class_helps = _find_differing_class(trial, plain.tokenizer) is None

    advice = f'Set "tokenizer_class" to "{PLAIN_CLASS}" in {CONFIG_FILE}, and export again.'
    if not plain_class_helps:
        advice = (
            f'Beside its other files, even "{PLAIN_CLASS}" as its "tokenizer_class" does not help. '
            "Export to another folder, or use save_pretrained."
        )
    raise ValueError(f"AutoTokenizer would open {folder} as a {other_class} that gives other ids. {advice}")


def _find_differing_class(folder: Path, plain: Tokenizer) -> str | None:
    """Name the class that the folder opens as, if that class gives other ids than `plain`."""
    try:
        opened = open_pretrained(folder)
    except ValueError:
        return None  # an error is no silent change of ids
    backend = getattr(opened, "backend_tokenizer", None)
    return None if backend is not None and _are_alike(backend, plain) else type(opened).__name__


def _are_alike(opened: Tokenizer, plain: Tokenizer) -> bool:
    if any(list_steps(opened, part) != list_steps(plain, part) for part in ("normalizer", "pre_tokenizer")):
        return False
    added = [token.content for one in (opened, plain) for token in one.get_added_tokens_decoder().values()]
    texts = [*canary.TEXTS, " ".join(added), ("a", "b")]
    return [row.ids for row in opened.encode_batch(texts)] == [row.ids for row in plain.encode_batch(texts)]
