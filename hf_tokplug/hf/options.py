"""The keywords of transformers' base class. It ignores every other keyword in silence, and we refuse them."""

from collections.abc import Mapping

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
_NOT_IN_A_CALL = frozenset([*_SAMPLING_OPTIONS, *REBUILDING_OPTIONS, "trim_offsets"])
NOT_IN_LOADING = frozenset([*_SAMPLING_OPTIONS, "add_special_tokens"])


def refuse_in_call(options: Mapping[str, object], class_name: str) -> None:
    """Refuse the keywords that ask a call for other ids or offsets than it would give."""
    for name in _NOT_IN_A_CALL.intersection(options):
        if options[name]:
            raise TypeError(f"{name} is no option of a call. {advice_for(name, class_name)}")


def advice_for(name: str, class_name: str) -> str:
    """How to get from a tokenizer of this class what a keyword asks for, where that keyword would have no effect."""
    is_wrapped = class_name == "SubwordTokenizer"
    if name == "trim_offsets":
        return "Pass it when you make or load the tokenizer."
    if name in _SAMPLING_OPTIONS:
        if is_wrapped:
            return "To sample subwords, pass dropout or sampling_alpha to SubwordTokenizer.wrap."
        return f"A {class_name} splits a text in one way only."
    if name in ("add_special_tokens", "add_bos_token", "add_eos_token"):
        return 'Choose the tokens around a text with special_tokens_pattern, such as "bos", "bos_eos" or "none".'
    if is_wrapped:
        return "Pass it to SubwordTokenizer.wrap instead."
    if name == "do_lower_case" and class_name == "TrigramTokenizer":
        return "Its ids always spell the text. For buckets that ignore case, set lowercase_hashes to num_hashes."
    return f"A {class_name} reads a text as it is written, so change the text before you encode it."


def is_stock_option(name: str) -> bool:
    is_token = name.endswith("_token") and name not in REBUILDING_OPTIONS
    return is_token or name in COPIED_OPTIONS or name in _OTHER_OPTIONS
