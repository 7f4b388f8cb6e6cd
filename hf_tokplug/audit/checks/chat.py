"""Traps in the special tokens that start a text, pad it and end a turn."""

import re
from collections.abc import Iterator

from hf_tokplug.audit.finding import Finding, name_some
from hf_tokplug.audit.samples import ANSWER, LONGER_CHAT
from hf_tokplug.audit.subject import Subject

# Such as <|im_start|>, <start_of_turn>, </s>, <<SYS>> and [/INST].
_MARKER = re.compile(r"<<?[^<>\s]+>>?|\[/?[A-Z_]+\]")


def check_double_bos(subject: Subject) -> Iterator[Finding]:
    bos = subject.tokenizer.bos_token
    if subject.chat is None or bos is None:
        return
    with_special, without = subject.tokenize(subject.chat, add_special_tokens=True), subject.tokenize(subject.chat)
    if with_special[:1] == without[:1] == [bos] and with_special.count(bos) > without.count(bos):
        yield Finding(
            "double-bos",
            "warning",
            f"The chat template writes {bos!r}, and the tokenizer adds it again.",
            f"A chat that is first rendered and then tokenized starts with {with_special[:3]}.",
            "Let apply_chat_template do the tokenizing, or pass add_special_tokens=False for a rendered chat.",
        )


def check_pad_is_eos(subject: Subject) -> Iterator[Finding]:
    tokenizer = subject.tokenizer
    end_ids = [tokenizer.eos_token_id, *_find_end_of_turn(subject)[:1]]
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
    if subject.chat is None:
        return
    chat = subject.chat + (subject.render_chat(LONGER_CHAT, add_generation_prompt=True) or "")
    tokens = {token.strip() for token in subject.tokenize(chat)}
    markers = dict.fromkeys(_MARKER.findall(chat))
    if split := [marker for marker in markers if not any(marker in token for token in tokens)]:
        yield Finding(
            "template-token-split",
            "warning",
            f"The chat template writes markers that are not one token: {name_some(split)}.",
            f"{split[0]!r} becomes {subject.tokenize(split[0])}.",
            "Unless the model was trained on them as plain text, use its own template, or add them as special tokens "
            "and train their rows.",
            tuple(split),
        )


def check_stop_token(subject: Subject) -> Iterator[Finding]:
    """Without a generation configuration, `generate` takes its stop tokens from the model's configuration."""
    end_of_turn = _find_end_of_turn(subject)
    is_generative = bool(subject.generation_config) or _is_causal(subject)  # an encoder may have a chat template too
    if not end_of_turn or not is_generative:
        return
    named = (subject.generation_config or subject.text_config | subject.config).get("eos_token_id")
    stop_ids = [named] if isinstance(named, int) else named or []
    if set(end_of_turn).isdisjoint(stop_ids):
        ending = subject.tokenizer.convert_ids_to_tokens(end_of_turn)
        yield Finding(
            "never-stops",
            "error",
            f"generate does not stop at {ending[0]!r}, which ends the assistant's turn.",
            f"The template ends an answer with {ending}, that is {end_of_turn}, but eos_token_id is {named}.",
            f"Add {end_of_turn[0]} to eos_token_id in generation_config.json.",
            (ending[0],),
        )


def _find_end_of_turn(subject: Subject) -> list[int]:
    """Return the ids of the added tokens that the chat template writes after the assistant's answer."""
    if subject.chat is None or ANSWER not in subject.chat:
        return []
    [ids] = subject.encode([subject.chat.rpartition(ANSWER)[2]])
    added = subject.tokenizer.added_tokens_decoder
    return [id_ for id_ in ids if id_ in added and not added[id_].content.isspace()]


def _may_be_causal(subject: Subject) -> bool:
    """CLIP and Whisper also pad with the end token, but their training does not mask labels by id."""
    return not subject.config.get("architectures") or subject.chat is not None or _is_causal(subject)


def _is_causal(subject: Subject) -> bool:
    return any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in subject.config.get("architectures") or ())
