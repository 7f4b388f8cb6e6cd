"""Keeping spelling correction away from text that a model learns to write.

In a chat, only the user's messages are corrected, and that happens before the template is rendered. The rendered chat
is then encoded as it stands, also when a program renders it in one step and encodes it in another.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import groupby
from typing import Any, TypeAlias

from transformers.tokenization_utils_base import PreTrainedTokenizerBase
from transformers.utils.chat_template_utils import render_jinja_template

from hf_tokplug.batching.encoded import Encoded, concatenate
from hf_tokplug.core.text_batch import TextBatch

Encode: TypeAlias = Callable[[TextBatch], Encoded]

_QUESTION = "Sample question"
_ANSWER = "Sample answer"


def correct_user_messages(chat: Any, correct: Callable[[str], str]) -> Any:
    """Copy a message, a chat or a batch of chats, with `correct` applied to the text of the user's messages."""
    chat = getattr(chat, "messages", chat)  # a pipeline wraps each chat in an object
    if isinstance(chat, list | tuple):
        return [correct_user_messages(item, correct) for item in chat]
    if not _has_role(chat, "user"):
        return chat
    content = chat.get("content")
    if isinstance(content, str):
        return {**chat, "content": correct(content)}
    if isinstance(content, list):
        return {**chat, "content": [_correct_part(part, correct) for part in content]}
    return chat


def _has_role(message: object, role: str) -> bool:
    return isinstance(message, Mapping) and message.get("role") == role


def _correct_part(part: object, correct: Callable[[str], str]) -> object:
    if isinstance(part, Mapping) and isinstance(part.get("text"), str):
        return {**part, "text": correct(part["text"])}
    return part


def check_answers_are_recognizable(tokenizer: PreTrainedTokenizerBase, chats: list[Any], rendered: object) -> None:
    """Refuse to hand out a rendered chat whose answers a later call would take for an input, and correct.

    `rendered` is what `apply_chat_template` gave for a chat or a batch of them. Ids need no check.
    """
    if isinstance(rendered, str):
        chats, rendered = [chats], [rendered]
    if not isinstance(rendered, list):
        return
    for chat, text in zip(chats, rendered, strict=False):
        has_answer = isinstance(text, str) and any(_has_role(message, "assistant") for message in chat)
        if has_answer and not any(header in text for header in find_assistant_headers(tokenizer)):
            raise ValueError(
                "mend_typos would correct the assistant's answers when this text is encoded, since it lacks the mark "
                "that the tokenizer's own chat_template writes before an answer. Pass tokenize=True, or set "
                "tokenizer.chat_template to a template that writes such a mark."
            )


def find_assistant_headers(tokenizer: PreTrainedTokenizerBase) -> list[str]:
    """List what each of the tokenizer's chat templates writes between a user's message and the assistant's answer."""
    templates = tokenizer.chat_template or {}
    special_tokens = tuple(tokenizer.special_tokens_map.items())
    named = templates.values() if isinstance(templates, dict) else [templates]
    return list(filter(None, (_find_assistant_header(template, special_tokens) for template in named)))


@lru_cache(maxsize=16)
def _find_assistant_header(template: str, special_tokens: tuple[tuple[str, str], ...]) -> str:
    # The answer is not the last message, since some templates put an empty reasoning block before a last answer only.
    turns = [("user", _QUESTION), ("assistant", _ANSWER), ("user", "?")]
    chat = [{"role": role, "content": content} for role, content in turns]
    try:
        [text], _ = render_jinja_template([chat], chat_template=template, **dict(special_tokens))
    except Exception:  # a template is a program, and one that needs tools or documents fails in its own way
        return ""
    header, answer, _ = text.partition(_QUESTION)[2].partition(_ANSWER)
    return header.strip() if answer else ""


def encode_sparing_chats(encode: Encode, encode_chats: Encode, headers: list[str], batch: TextBatch) -> Encoded:
    """Encode the texts that hold an assistant's header with `encode_chats`, and the others with `encode`."""
    if not any(header in batch.joined for header in headers):
        return encode(batch)
    runs = groupby(batch.texts, lambda text: any(header in text for header in headers))
    return concatenate([(encode_chats if are_chats else encode)(TextBatch.of(texts)) for are_chats, texts in runs])
