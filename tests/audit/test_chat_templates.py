"""Chat templates in the manner of well-known models. They are model-written, and keep only what the audit looks at."""

import json

import pytest
from tokenizers import AddedToken, Tokenizer, processors
from transformers import TokenizersBackend

from hf_tokplug import audit_tokenizer
from tests.audit.test_findings import sound_json

NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
NEEDS_SYSTEM = NO_SYSTEM.replace("==", "!=")


def turns(turn, prompt=""):
    return f"{{% for m in messages %}}{turn}{{% endfor %}}{{% if add_generation_prompt %}}{prompt}{{% endif %}}"


LLAMA_2 = turns(
    "{% if m.role == 'system' %}<<SYS>>\n{{ m.content }}\n<</SYS>>\n\n"
    "{% elif m.role == 'user' %}<s>[INST] {{ m.content }} [/INST]{% else %} {{ m.content }} </s>{% endif %}"
)
MISTRAL = (
    NO_SYSTEM + "<s>" + turns("{{ '[INST] ' + m.content + '[/INST]' if m.role == 'user' else m.content + '</s>' }}")
)
LLAMA_3 = "<s>" + turns("<|head|>{{ m.role }}<|body|>\n\n{{ m.content }}<|eot_id|>", "<|head|>assistant<|body|>\n\n")
GEMMA = NO_SYSTEM + "<s>" + turns("<start_of_turn>{{ m.role }}\n{{ m.content }}<end_of_turn>\n", "<start_of_turn>model")
QWEN = turns("<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n", "<|im_start|>assistant\n")
PHI_3 = turns("<|{{ m.role }}|>\n{{ m.content }}<|end|>\n", "<|assistant|>\n{% else %}</s>")
COMMAND = turns("<|turn|>{{ m.role }}<|text|>{{ m.content }}<|end_text|><|end_turn|>", "<|turn|>assistant")
MARKERS = (
    "<|head|> <|body|> <|eot_id|> <start_of_turn> <end_of_turn> <|im_start|> <|im_end|> <|system|> <|user|> "
    "<|assistant|> <|end|> <|turn|> <|text|> <|end_text|> <|end_turn|>"
)


def make(template):
    return TokenizersBackend(
        tokenizer_object=Tokenizer.from_str(sound_json()),
        eos_token="</s>",
        extra_special_tokens=["<s>", *MARKERS.split()],
        chat_template=template,
    )


def audit(tokenizer, folder, **files):
    tokenizer.save_pretrained(folder)
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return [(finding.severity, finding.code) for finding in audit_tokenizer(folder)]


@pytest.mark.parametrize(
    ("template", "stop", "expected"),
    [
        pytest.param(LLAMA_2, "</s>", [("note", "template-token-split")], id="Llama 2"),
        pytest.param(MISTRAL, "</s>", [("note", "template-token-split")], id="Mistral"),
        pytest.param(LLAMA_3, "<|eot_id|>", [], id="Llama 3"),
        pytest.param(LLAMA_3, "</s>", [("error", "never-stops")], id="Llama 3 with the base model's stop"),
        pytest.param(GEMMA, "<end_of_turn>", [], id="Gemma"),
        pytest.param(GEMMA + turns("", "<think>"), "<end_of_turn>", [("warning", "template-token-split")], id="think"),
        pytest.param(QWEN, "<|im_end|>", [], id="Qwen"),
        pytest.param(PHI_3, "<|end|>", [], id="Phi-3"),
        pytest.param(PHI_3, "</s>", [("warning", "never-stops")], id="Phi-3 that stops only at the chat's end"),
        pytest.param(COMMAND, "<|end_turn|>", [], id="Command"),
        pytest.param(NEEDS_SYSTEM + QWEN, "</s>", [("error", "never-stops")], id="needs a system message"),
        pytest.param({"default": QWEN, "tool_use": "{{ tools[0].name }}"}, "<|im_end|>", [], id="named"),
        pytest.param({"plain": QWEN}, "</s>", [("error", "never-stops")], id="named, with no default"),
        pytest.param("{{ messages[5].role }}", "</s>", [("error", "template-fails")], id="undefined"),
        pytest.param("{{ messages + 1 }}", "</s>", [("error", "template-fails")], id="type error"),
    ],
)
def test_each_style_of_template(template, stop, expected, tmp_path):
    tokenizer = make(template)
    generation_config = {"eos_token_id": tokenizer.convert_tokens_to_ids(stop)}
    assert audit(tokenizer, tmp_path, generation_config=generation_config) == expected


def test_the_other_places_where_a_stop_token_may_be_named(tmp_path):
    tokenizer = make(QWEN)
    stop = tokenizer.convert_tokens_to_ids("<|im_end|>")
    causal = {"architectures": ["LlamaForCausalLM"]}
    assert audit(tokenizer, tmp_path, config=causal) == []  # in the class
    assert (
        audit(tokenizer, tmp_path, config=causal | {"eos_token_id": None, "text_config": {"eos_token_id": stop}}) == []
    )
    assert audit(tokenizer, tmp_path, generation_config={"eos_token_id": 0, "stop_strings": "<|im_end|>"}) == []


def test_a_start_token_is_doubled_even_if_it_is_not_named_as_one():
    tokenizer = make(LLAMA_3)
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 0)])
    assert tokenizer.bos_token is None
    assert [finding.code for finding in audit_tokenizer(tokenizer)] == ["double-bos"]


def test_a_marker_that_is_split_only_where_it_touches_a_word():
    tokenizer = make(turns("<|sep|> {{ m.content }}<|sep|> "))
    tokenizer.add_tokens([AddedToken("<|sep|>", single_word=True)])
    [finding] = audit_tokenizer(tokenizer)
    assert finding.example.startswith("'y<|sep|>' becomes ['y', ")


def test_templates_that_refuse_a_system_message_are_compared_on_their_prompts():
    [finding] = audit_tokenizer(make(GEMMA), against=make(GEMMA.replace(">model", ">assistant")))
    assert (finding.severity, finding.message) == ("error", "The chat templates differ.")
