"""What differs between the versions of transformers that we support, and the private names that we rely on."""

from dataclasses import fields
from functools import cache
from pkgutil import resolve_name

from transformers import __version__
from transformers.tokenization_utils_base import PreTrainedTokenizerBase
from transformers.utils import chat_template_utils

# By the class that has them: the private methods that we call or override. A test checks that each is still there.
PRIVATE_METHODS = {
    "transformers.tokenization_python.PreTrainedTokenizer": (
        "_add_tokens",
        "_convert_id_to_token",
        "_convert_token_to_id",
        "_encode_plus",
        "_eventual_warn_about_too_long_sequence",
        "_from_pretrained",
        "_pad",
        "_save_pretrained",
        "_update_total_vocab_size",
        "_upload_modified_files",
    ),
    "transformers.tokenization_utils_tokenizers.TokenizersBackend": ("_decode", "_get_padding_truncation_strategies"),
    "transformers.models.clip.tokenization_clip.CLIPTokenizer": ("_wrap_decode_method_backend_tokenizer",),
    "transformers.configuration_utils.PreTrainedConfig": ("_get_files_timestamps",),
    "transformers.generation.utils.GenerationMixin": (
        "_get_logits_processor",
        "_get_stopping_criteria",
        "_prepare_generation_config",
    ),
    "transformers.modeling_utils.PreTrainedModel": ("_init_weights",),
}
# By the class or function whose code must mention them: private attributes, and hooks that it looks for on us.
PRIVATE_ATTRIBUTES = {
    "transformers.convert_slow_tokenizer.TikTokenConverter": ("load_tiktoken_bpe",),
    "transformers.tokenization_python.PreTrainedTokenizer": ("_added_tokens_decoder", "_added_tokens_encoder"),
    "transformers.tokenization_utils_base.BatchEncoding": ("_encodings", "_n_sequences"),
    "transformers.tokenization_utils_base.PreTrainedTokenizerBase": (
        "_extra_special_tokens",
        "_special_tokens_map",
        "_switch_to_input_mode",
        "_switch_to_target_mode",
    ),
    "transformers.pipelines.token_classification.TokenClassificationPipeline": ("_tokenizer",),
    "transformers.modeling_utils.PreTrainedModel": (
        "_supports_attention_backend",
        "_supports_flash_attn",
        "_supports_flex_attn",
        "_supports_sdpa",
    ),
}

CAN_SANITIZE_CHATS = hasattr(chat_template_utils, "encode_marked_chat")
if CAN_SANITIZE_CHATS:
    PRIVATE_METHODS["transformers.tokenization_python.PreTrainedTokenizer"] += ("_encode_without_added_tokens",)


def check_can_sanitize() -> None:
    if not CAN_SANITIZE_CHATS:
        raise ValueError(f"transformers {__version__} cannot sanitize control tokens. Upgrade it, or switch that off.")


def encode_marked_chat(tokenizer: PreTrainedTokenizerBase, chat: str) -> list[int]:
    """Encode a chat in which transformers has marked the template's own control tokens."""
    check_can_sanitize()
    return chat_template_utils.encode_marked_chat(tokenizer, chat)


@cache
def cache_argument() -> str:
    """Tell what models call their key-value cache, in arguments and outputs. The first call imports torch."""
    output = resolve_name("transformers.modeling_outputs:BaseModelOutputWithPast")
    return "cache" if "cache" in [field.name for field in fields(output)] else "past_key_values"


def pipeline_class(registered: type | str) -> type:
    """Get the class that the task registry holds for a task. Newer versions hold its dotted name."""
    return resolve_name(registered) if isinstance(registered, str) else registered
