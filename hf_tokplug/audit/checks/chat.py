"""Traps in the special tokens that start a text, pad it and end a turn."""

import re
from collections import Counter
from collections.abc import Iterator

from hf_tokplug.audit.finding import Finding, name_some
from hf_tokplug.audit.samples import ANSWER, ANSWERED_CHATS
from hf_tokplug.audit.shrinking import shrink
from hf_tokplug.audit.subject import Subject
from hf_tokplug.core.files import JsonObject

# Such as <|im_start|>, <start_of_turn>, </s>, <<SYS>> and [/INST].
_MARKER = re.compile(r"<<?[^<>\s]+>>?|\[/?[A-Z_]+\]")
_PLAIN_MARKER_STARTS = ("[", "<<")  # Llama 2 and the first Mistral models were trained on these as plain text


def check_template_runs(subject: Subject) -> Iterator[Finding]:
    if not subject.tokenizer.chat_template or subject.answered_chats:
        return
    try:
        subject.render_chat(ANSWERED_CHATS[0])
    except Exception as error:
        yield Finding(
            "template-fails",
            "error",
            "The chat template fails on a question and its answer, so the audit could not check its tokens.",
            f"apply_chat_template({ANSWERED_CHATS[0]}) raises {error!r}.",
            "Mend the template, or take the one that the model was trained with.",
        )


def check_double_bos(subject: Subject) -> Iterator[Finding]:
    if not subject.answered_chats:
        return
    chat = subject.answered_chats[0]
    with_special, without = subject.tokenize(chat, add_special_tokens=True), subject.tokenize(chat)
    # The start token is whichever one is added first. It need not be named as bos_token.
    if without and with_special[:2] == [without[0]] * 2 and with_special.count(without[0]) > without.count(without[0]):
        yield Finding(
            "double-bos",
            "warning",
            f"The chat template writes {without[0]!r}, and the tokenizer adds it again.",
            f"A chat that is first rendered and then tokenized starts with {with_special[:3]}.",
            "Let apply_chat_template do the tokenizing, or pass add_special_tokens=False for a rendered chat.",
        )


def check_pad_is_eos(subject: Subject) -> Iterator[Finding]:
    tokenizer = subject.tokenizer
    end_ids = [tokenizer.eos_token_id, *_list_tokens_after_answer(subject, subject.answered_chats)[:1]]
    if tokenizer.pad_token_id is None or tokenizer.pad_token_id not in end_ids or not _may_be_causal(subject):
        return
    from transformers import DataCollatorForLanguageModeling  # takes seconds

    ids = [*subject.encode(["Hi"])[0], tokenizer.pad_token_id]
    batch = DataCollatorForLanguageModeling(tokenizer, mlm=False, return_tensors="np")([ids])
    yield Finding(
        "pad-is-eos",
        "warning",
        f"{tokenizer.pad_token!r} both pads and ends a text. A collator that masks padding by its id masks the end "
        "too, so a fine-tuned model does not learn to stop.",
        f"DataCollatorForLanguageModeling gives {tokenizer.convert_ids_to_tokens(ids)} the labels "
        f"{batch['labels'][0].tolist()}.",
        "Before fine-tuning, set pad_token to a token that your texts do not hold.",
    )


def check_template_markers(subject: Subject) -> Iterator[Finding]:
    chats = subject.answered_chats + subject.open_chats
    tokens = [token for chat in chats for token in subject.tokenize(chat)]
    markers = Counter(marker for chat in chats for marker in _MARKER.findall(chat))
    # Each use counts. A token with normalized=True or single_word=True is split only where it touches a word.
    if split := [marker for marker, uses in markers.items() if sum(token.count(marker) for token in tokens) < uses]:
        split.sort(key=lambda marker: marker.startswith(_PLAIN_MARKER_STARTS))
        text = _find_split_use(subject, split[0], chats)
        yield Finding(
            "template-token-split",
            "note" if split[0].startswith(_PLAIN_MARKER_STARTS) else "warning",
            f"The chat template writes markers that are not one token: {name_some(split)}.",
            f"{text!r} becomes {subject.tokenize(text)}.",
            "Unless the model was trained on them as plain text, use its own template, or add them as special tokens "
            "(with normalized=False) and train their rows.",
            tuple(split),
        )


def _find_split_use(subject: Subject, marker: str, chats: list[str]) -> str:
    def is_split(text: str) -> bool:
        return sum(token.count(marker) for token in subject.tokenize(text)) < text.count(marker)

    return shrink(next(filter(is_split, chats)), is_split)


def check_stop_token(subject: Subject) -> Iterator[Finding]:
    ending = _list_tokens_after_answer(subject, subject.answered_chats)
    settings = _get_stop_settings(subject)
    if not ending or settings is None:
        return
    tokens = subject.tokenizer.convert_ids_to_tokens(ending)
    named = settings.get("eos_token_id")
    stop_ids, stop_strings = _as_list(named), _as_list(settings.get("stop_strings"))
    stops = [id_ for id_, token in zip(ending, tokens, strict=True) if id_ in stop_ids or token in stop_strings]
    # Phi-3's template ends each turn with one token, and only the whole chat with the stop token. A model cannot know
    # that the chat is over, and may go on to write the user's turn.
    ends_each_turn = [ending[0], *_list_tokens_after_answer(subject, subject.open_chats)]
    if set(stops).isdisjoint(ends_each_turn):
        yield Finding(
            "never-stops",
            "warning" if stops else "error",
            f"generate does not stop at {tokens[0]!r}, which ends the assistant's turn.",
            f"The template ends an answer with {tokens}, that is {ending}, but eos_token_id is {named}.",
            f"Add {ending[0]} to eos_token_id in generation_config.json.",
            (tokens[0],),
        )


def _get_stop_settings(subject: Subject) -> JsonObject | None:
    """Return the configuration that `generate` would take its stop tokens from, or None if that is unknown."""
    if subject.generation_config:
        return subject.generation_config
    if not _is_causal(subject):  # an encoder may have a chat template too
        return None
    # Where config.json names no stop token, the model's class has a default.
    return next((one for one in (subject.config, subject.text_config) if one.get("eos_token_id") is not None), None)


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _list_tokens_after_answer(subject: Subject, chats: list[str]) -> list[int]:
    """List the ids of the added tokens that the chat template writes after the assistant's answer."""
    if not chats or ANSWER not in chats[0]:
        return []
    [ids] = subject.encode([chats[0].rpartition(ANSWER)[2]])
    added = subject.tokenizer.added_tokens_decoder
    return [id_ for id_ in ids if id_ in added and not added[id_].content.isspace()]


def _may_be_causal(subject: Subject) -> bool:
    """CLIP and Whisper also pad with the end token, but their training does not mask labels by id."""
    return not subject.config.get("architectures") or bool(subject.answered_chats) or _is_causal(subject)


def _is_causal(subject: Subject) -> bool:
    return any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in subject.config.get("architectures") or ())
