"""`mend_typos` corrects what a model reads, and never what it learns to write."""

import copy
from functools import partial

import pytest

from hf_tokplug import ByteTokenizer
from hf_tokplug.hf.compatibility import CAN_SANITIZE_CHATS

TYPO = "The parcel was recieved."
CORRECT = "The parcel was received."
CHATML = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
BRACKETS = (
    "{% for m in messages %}{% if m.role == 'user' %}[INST] {{ m.content }} [/INST]"
    "{% else %} {% generation %}{{ m.content }}{% endgeneration %}{{ eos_token }}{% endif %}{% endfor %}"
)


@pytest.fixture(scope="module")
def correcting():
    tokenizer = ByteTokenizer(mend_typos=True, special_tokens_pattern="none")
    tokenizer.add_special_tokens({"extra_special_tokens": ["<|im_start|>", "<|im_end|>", "received today"]})
    assert tokenizer.mend(TYPO) == CORRECT
    return tokenizer


def with_template(tokenizer, template):
    tokenizer = copy.copy(tokenizer)
    tokenizer.chat_template = template
    return tokenizer


def chat(question, answer):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


@pytest.mark.parametrize("label", [TYPO, "pay with venmo"])
def test_a_target_stays_as_written(correcting, label):
    assert correcting.decode(correcting(text_target=label)["input_ids"]) == label
    for batch in (correcting([TYPO], text_target=[label]), correcting([TYPO], None, [label])):
        assert correcting.batch_decode([*batch["input_ids"], *batch["labels"]]) == [CORRECT, label]
    assert correcting.decode(correcting.encode(TYPO)) == CORRECT


@pytest.mark.parametrize("sanitizes", [False, True][: 1 + CAN_SANITIZE_CHATS])
@pytest.mark.parametrize("template", [CHATML, BRACKETS])
def test_only_the_users_turn_is_corrected(correcting, template, sanitizes):
    given = chat(TYPO, TYPO)
    ids = correcting.apply_chat_template(given, chat_template=template, sanitize_control_tokens=sanitizes)["input_ids"]
    expected = ByteTokenizer().apply_chat_template(chat(CORRECT, TYPO), chat_template=template, tokenize=False)
    assert correcting.decode(ids) == expected
    assert given == chat(TYPO, TYPO)


@pytest.mark.parametrize("template", [CHATML, BRACKETS, {"default": BRACKETS, "tool_use": CHATML}])
def test_a_chat_gets_the_same_ids_when_it_is_rendered_first(correcting, template):
    tokenizer = with_template(correcting, template)
    [rendered] = tokenizer.apply_chat_template([chat(TYPO, TYPO)], tokenize=False)
    batch = tokenizer([TYPO, rendered, rendered, TYPO], return_offsets_mapping=True)
    assert tokenizer.batch_decode(batch["input_ids"]) == [CORRECT, rendered, rendered, CORRECT]
    assert batch["input_ids"][1] == tokenizer.apply_chat_template(chat(TYPO, TYPO))["input_ids"]
    assert batch["offset_mapping"][3] == tokenizer(TYPO, return_offsets_mapping=True)["offset_mapping"]


@pytest.mark.parametrize(
    ("own_template", "given_template"),
    [("{% for m in messages %}{{ m.content }}\n{% endfor %}", None), (CHATML, BRACKETS), (None, CHATML)],
)
def test_a_chat_is_not_rendered_if_encoding_it_would_correct_the_answer(correcting, own_template, given_template):
    apply = partial(with_template(correcting, own_template).apply_chat_template, chat_template=given_template)
    for chats in (chat(TYPO, TYPO), [chat(TYPO, TYPO)]):
        with pytest.raises(ValueError, match="Pass tokenize=True"):
            apply(chats, tokenize=False)
    assert CORRECT in apply(chat(TYPO, TYPO)[:1], tokenize=False)
    assert TYPO in correcting.decode(apply(chat(TYPO, TYPO), return_dict=False))


def test_the_assistants_mask_covers_the_answer_as_written(correcting):
    encoding = with_template(correcting, BRACKETS).apply_chat_template(
        chat(TYPO, TYPO), return_assistant_tokens_mask=True
    )
    answer = [index for index, flag in zip(encoding["input_ids"], encoding["assistant_masks"], strict=True) if flag]
    assert correcting.decode(answer) == TYPO


def test_a_message_in_parts_is_corrected(correcting):
    tokenizer = with_template(correcting, "{{ messages[0].content[1].text }}")
    message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": TYPO}]}
    assert tokenizer.apply_chat_template([message], tokenize=False) == CORRECT


def test_correcting_a_message_writes_no_control_token(correcting):
    text = "The parcel was recieved today."
    assert "received today" in correcting.mend(text)
    ids = with_template(correcting, CHATML).apply_chat_template(chat(text, "ok"))["input_ids"]
    assert correcting.convert_tokens_to_ids("received today") not in ids
