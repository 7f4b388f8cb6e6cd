"""Opening a folder or a Hub name with `AutoTokenizer`, with errors that name the cause."""

from json import JSONDecodeError
from os import PathLike
from pathlib import Path

from huggingface_hub.errors import HfHubHTTPError
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.core.display import first_line
from hf_tokplug.core.files import JsonObject
from hf_tokplug.serialization.folder import CONFIG_FILE
from hf_tokplug.serialization.staging import is_unfinished

# The keywords of `from_pretrained` that say where the files are.
HUB_OPTIONS = ("revision", "token", "cache_dir", "subfolder", "local_files_only")
_FILE_SUFFIXES = (".json", ".txt", ".model", ".spm", ".tiktoken")


def open_pretrained(source: str | PathLike[str], **options: object) -> PreTrainedTokenizerBase:
    """Open a tokenizer without running any code of its repository. An option that is None is left at its default."""
    name = str(source)
    is_folder = Path(source).is_dir()
    is_path = not isinstance(source, str) or name.startswith((".", "/", "~")) or name.count("/") > 1
    if not name or (not is_folder and (is_path or name.endswith(_FILE_SUFFIXES))):
        raise FileNotFoundError(f"There is no file or folder {name!r}.")

    from transformers import AutoTokenizer  # takes seconds

    given = {option: value for option, value in options.items() if value is not None}
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False, **given)
    except Exception as error:  # transformers, the Hub client and Rust each raise their own kinds
        raise ValueError(
            _explain_folder_error(name, error) if is_folder else _explain_hub_error(name, error)
        ) from error
    # Given a configuration but no vocabulary, a stock class builds a model of special tokens alone.
    is_tiny = len(tokenizer) < 2 * len(tokenizer.added_tokens_decoder) + 2  # listing a real vocabulary takes time
    if is_tiny and len(tokenizer.get_vocab().keys() - tokenizer.added_tokens_encoder.keys()) <= 1:
        raise ValueError(f"{name} has no vocabulary file.")
    return tokenizer


def locate(source: str | PathLike[str], hub_options: JsonObject) -> tuple[str | PathLike[str], JsonObject]:
    """Join a local source with its subfolder, and drop its Hub options. A Hub name keeps them."""
    if not source or not Path(source).exists():
        return source, hub_options
    subfolder = hub_options.get("subfolder")
    return (Path(source, subfolder) if subfolder else source), {}


def _explain_folder_error(folder: str, error: Exception) -> str:
    if any(map(is_unfinished, Path(folder).glob("*config.json"))):
        return f"A save to {folder} was cut off, so it does not load. Save it again."
    is_json_fault = isinstance(error, JSONDecodeError)
    has_config = Path(folder, CONFIG_FILE).exists()
    cause = _find_cause(error)
    if not has_config and not is_json_fault:
        cause = f"it has no {CONFIG_FILE}, and no vocabulary that opens without one"
    return f"Cannot open the tokenizer in {folder}: {cause}"


def _explain_hub_error(name: str, error: Exception) -> str:
    answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
    if not isinstance(answer, HfHubHTTPError):
        return f"Unknown tokenizer {name!r}: it is no file or folder, and the Hub gave none ({_find_cause(error)})"
    # transformers gives the advice and the link, but does not always repeat the Hub's words.
    reason = str(error)
    if answer.server_message and answer.server_message not in reason:
        reason += f" (The Hub says: {answer.server_message})"
    return f"Cannot get the tokenizer {name!r} from the Hub: {' '.join(reason.split())}"


def _find_cause(error: Exception) -> str:
    if isinstance(error, JSONDecodeError):
        return f"{CONFIG_FILE} is not valid JSON, or another of its files is not ({first_line(error)})"
    return first_line(error)
