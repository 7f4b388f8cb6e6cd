"""Every check of a tokenizer's keywords: in its constructor, in `from_pretrained`, in a call and in `wrap`.

transformers ignores a keyword that it does not know. A caller who passes one expects other ids than they would get, so
we refuse it, and say what to do instead.
"""

import inspect
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.batching.template import PATTERNS
from hf_tokplug.core.validation import one_of, true_or_false, whole_number

# The constructor keywords of transformers' base class: those that a folder records, those that one tokenizer passes on
# to another, and the rest.
SAVED_OPTIONS = (
    "model_max_length",
    "padding_side",
    "truncation_side",
    "model_input_names",
    "clean_up_tokenization_spaces",
    "split_special_tokens",
    "extra_special_tokens",
    "chat_control_tokens",
    "sanitize_control_tokens",
    "response_template",
)
COPIED_OPTIONS = (*SAVED_OPTIONS, "chat_template")
_OTHER_OPTIONS = (
    "added_tokens_decoder",
    "additional_special_tokens",
    "model_specific_special_tokens",
    "name_or_path",
    "processor_class",
    "special_tokens_pattern",
    "trim_offsets",
    "verbose",
)
# Stock classes rebuild their model from these. Ours would go on giving the same ids.
REBUILDING_OPTIONS = ("add_prefix_space", "do_lower_case", "strip_accents", "add_bos_token", "add_eos_token")
# Other tokenizers sample when a call, or their loading, has one of these.
_SAMPLING_OPTIONS = ("enable_sampling", "alpha", "nbest_size", "sp_model_kwargs", "dropout", "sampling_alpha")

# Programs for translation pass these to any tokenizer, and transformers asks that one without languages ignore them.
_LANGUAGE_OPTIONS = ("src_lang", "tgt_lang")
# The keywords that reach `_encode_plus`: those of the stock call, and those that transformers adds on the way.
_CALL_OPTIONS = frozenset(inspect.signature(PreTrainedTokenizerBase.__call__).parameters) | {
    "padding_strategy",
    "truncation_strategy",
    "sanitize_control_tokens",
    "split_special_tokens",
    *_LANGUAGE_OPTIONS,
}
# Programs pass these to every `from_pretrained`, and none asks for other ids. They say where the files are, which
# implementation to prefer, or how to load the model.
_HARMLESS_IN_LOADING = (
    *("cache_dir", "code_revision", "local_files_only", "repo_type", "resume_download", "token", "user_agent"),
    *("config", "from_slow", "trust_remote_code", "use_fast"),
    *("attn_implementation", "device_map", "dtype", "torch_dtype"),
    *_LANGUAGE_OPTIONS,
)


def is_stock_option(name: str) -> bool:
    """Tell whether the constructor of every tokenizer takes this keyword."""
    is_token = name.endswith("_token") and name not in REBUILDING_OPTIONS
    return is_token or name in COPIED_OPTIONS or name in _OTHER_OPTIONS


def check_constructor_options(options: Mapping[str, Any], class_name: str, settings: Collection[str]) -> dict[str, Any]:
    """Check the keywords that a class leaves to `BaseTokenizer`, and return them in the form that transformers wants.

    `settings` are the names of the class's own keywords, one of which the caller may have misspelled.
    """
    for name in options:
        if not is_stock_option(name):
            raise _build_setting_error(name, class_name, settings)
    checked = dict(options)
    true_or_false("trim_offsets", checked.setdefault("trim_offsets", False))
    if options.get("special_tokens_pattern") is not None:
        one_of("special_tokens_pattern", options["special_tokens_pattern"], PATTERNS)
    limit = options.get("model_max_length")
    if isinstance(limit, float) and limit.is_integer():
        limit = int(limit)  # some configurations on the Hub write "no limit" as 1e30
    if limit is not None:
        checked["model_max_length"] = whole_number("model_max_length", limit, 0)
    return checked


def check_loading_options(
    options: Mapping[str, object],
    class_name: str,
    settings: Collection[str],
    source_options: Mapping[str, object],
    is_pipeline: bool,
) -> None:
    """Refuse the keywords of `from_pretrained` that loading would drop although the caller meant them.

    `source_options` has the values of `REBUILDING_OPTIONS` with which the tokenizer was wrapped. A pipeline passes all
    of its model's keywords to the tokenizer too, so there an unknown keyword is no mistake.
    """
    for name, value in options.items():
        if name in settings or is_stock_option(name) or name in _HARMLESS_IN_LOADING or name.startswith("_"):
            continue
        if name in REBUILDING_OPTIONS:
            if bool(value) != bool(source_options.get(name)):
                raise ValueError(f"{name} cannot change a saved tokenizer. {_advise(name, class_name)}")
            continue
        asks_for_nothing = value is None or (not value and name in (*_SAMPLING_OPTIONS, "legacy"))
        is_about_tokens = _advise(name, class_name) or get_close_matches(name, settings, cutoff=0.85)
        if not asks_for_nothing and (is_about_tokens or not is_pipeline):
            raise _build_setting_error(name, class_name, settings)


def check_call_options(options: Mapping[str, object], class_name: str) -> None:
    """Refuse the keywords that a call would ignore, unless their value asks for nothing."""
    if _CALL_OPTIONS.issuperset(options):
        return
    for name, value in options.items():
        is_off = value is None or value is False or (name in _SAMPLING_OPTIONS and not value)
        if name not in _CALL_OPTIONS and not is_off:
            advice = _advise(name, class_name) or _suggest(name, _CALL_OPTIONS)
            advice = advice or "If it is a setting, pass it when you make or load the tokenizer."
            raise TypeError(f"Unknown option {name!r} in a call of the tokenizer. {advice}")


def check_assignment(name: str, class_name: str) -> None:
    """Refuse to set an attribute from which a stock class would rebuild its model."""
    if name in REBUILDING_OPTIONS:
        raise AttributeError(f"{name} cannot be changed. {_advise(name, class_name)}")


def check_source_options(options: Mapping[str, object], in_effect: Mapping[str, bool]) -> None:
    """Refuse the options of `wrap` that the source's class has ignored. It takes any keyword, and acts on a few.

    `in_effect` tells what the wrapped tokenizer does, for each option that applies to it.
    """
    for name, value in options.items():
        if value is not None and name in in_effect and bool(value) != in_effect[name]:
            is_edge = name in ("add_bos_token", "add_eos_token")
            advice = _advise(name, "SubwordTokenizer") if is_edge else "Change the text before you encode it."
            raise ValueError(f"{name}={value!r} would have no effect: the source's class ignores it. {advice}")


def _build_setting_error(name: str, class_name: str, settings: Collection[str]) -> TypeError:
    advice = _advise(name, class_name) or _suggest(name, [*settings, *COPIED_OPTIONS, "trim_offsets"])
    if name in _CALL_OPTIONS and name != "add_special_tokens":
        advice = "Pass it when you call the tokenizer."
    return TypeError(f"{class_name} has no setting {name!r}. {advice}".rstrip())


def _suggest(name: str, known: Iterable[str]) -> str:
    similar = get_close_matches(name, sorted(one for one in known if not one.startswith("_")), n=1, cutoff=0.7)
    return f"Did you mean {similar[0]!r}?" if similar else ""


def _advise(name: str, class_name: str) -> str:
    """Give the remedy for a keyword that other tokenizers take and this class does not, or "" for any other name."""
    is_wrapped = class_name == "SubwordTokenizer"
    if name in _SAMPLING_OPTIONS:
        if is_wrapped:
            return "To sample subwords, pass dropout or sampling_alpha to SubwordTokenizer.wrap."
        return f"A {class_name} splits a text in one way only."
    if name in ("add_special_tokens", "add_bos_token", "add_eos_token"):
        return 'Choose the tokens around a text with special_tokens_pattern, such as "bos", "bos_eos" or "none".'
    if name not in (*REBUILDING_OPTIONS, "repair_text", "mend_typos"):
        return ""
    if is_wrapped:
        return "Pass it to SubwordTokenizer.wrap instead."
    if name == "do_lower_case" and class_name == "TrigramTokenizer":
        return "Its ids always encode the exact text. For buckets that ignore case, set lowercase_hashes to num_hashes."
    if class_name == "ByteTokenizer" and name not in REBUILDING_OPTIONS:
        return "Pass it when you make or load the tokenizer."
    return f"A {class_name} reads a text as it is written, so change the text before you encode it."
