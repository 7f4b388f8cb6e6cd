"""The keywords of transformers' base class. It ignores every other keyword in silence, and we refuse them."""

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
    "verbose",
)
# Stock classes rebuild their model from these. Ours would go on giving the same ids.
REBUILDING_OPTIONS = ("add_prefix_space", "do_lower_case", "strip_accents", "add_bos_token", "add_eos_token")


def is_stock_option(name: str) -> bool:
    is_token = name.endswith("_token") and name not in REBUILDING_OPTIONS
    return is_token or name in COPIED_OPTIONS or name in _OTHER_OPTIONS
