"""Opening a folder or a Hub name with `AutoTokenizer`, with errors that name the cause."""

from json import JSONDecodeError
from os import PathLike
from pathlib import Path

from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.formats.folder import CONFIG_FILE

_FILE_SUFFIXES = (".json", ".txt", ".model", ".spm")


def open_pretrained(source: str | PathLike[str], **options: object) -> PreTrainedTokenizerBase:
    name = str(source)
    is_folder = Path(source).is_dir()
    is_path = not isinstance(source, str) or name.startswith((".", "/", "~")) or name.count("/") > 1
    if not name or (not is_folder and (is_path or name.endswith(_FILE_SUFFIXES))):
        raise FileNotFoundError(f"There is no file or folder {name!r}.")

    from transformers import AutoTokenizer  # takes seconds

    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False, **options)
    except Exception as error:  # transformers, the Hub client and Rust each raise their own kinds
        cause = str(error).strip().partition("\n")[0]
        if isinstance(error, JSONDecodeError):
            cause = f"{CONFIG_FILE} is not valid JSON, or another of its files is not ({cause})"
        elif is_folder and not Path(name, CONFIG_FILE).exists():
            cause = f"it has no {CONFIG_FILE}, and no vocabulary that opens without one"
        if is_folder:
            raise ValueError(f"Cannot open the tokenizer in {name}: {cause}") from error
        raise ValueError(
            f"Unknown tokenizer {name!r}: it is no file or folder, and the Hub gave none ({cause})"
        ) from error
    # Given a configuration but no vocabulary, a stock class builds a model of special tokens alone.
    if len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1:
        raise ValueError(f"{name} has no vocabulary file.")
    return tokenizer
