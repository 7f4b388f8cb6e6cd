"""The private names of transformers that we rely on. A failure here names the one that a new version has dropped."""

import inspect
import re
from pkgutil import resolve_name

import pytest

from hf_tokplug import TrigramTokenizer
from hf_tokplug.hf import compatibility


def each(names_by_owner):
    return [(owner, name) for owner, names in names_by_owner.items() for name in names]


@pytest.mark.parametrize(("owner", "name"), each(compatibility.PRIVATE_METHODS))
def test_a_private_method_is_still_there(owner, name):
    assert hasattr(resolve_name(owner), name), f"{owner} has lost {name}, which hf_tokplug calls or overrides."


@pytest.mark.parametrize(("owner", "name"), each(compatibility.PRIVATE_ATTRIBUTES))
def test_a_private_attribute_is_still_in_use(owner, name):
    is_used = re.search(rf"\b{name}\b", inspect.getsource(resolve_name(owner)))
    assert is_used, f"{owner} no longer uses {name}, which hf_tokplug reads or sets."


def test_sanitizing_works_or_is_refused_but_is_never_ignored(tmp_path):
    TrigramTokenizer(chat_template="{{ messages[0].content }}", sanitize_control_tokens=True).save_pretrained(tmp_path)
    tokenizer = TrigramTokenizer.from_pretrained(tmp_path)
    chat = [{"role": "user", "content": tokenizer.sep_token}]
    if compatibility.CAN_SANITIZE_CHATS:
        assert tokenizer.sep_token_id not in tokenizer.apply_chat_template(chat)["input_ids"]
    else:
        with pytest.raises(ValueError, match="cannot sanitize control tokens"):
            tokenizer.apply_chat_template(chat)
