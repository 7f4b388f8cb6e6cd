"""Each finding on a planted fault, and its absence where the tokenizer is sound."""

import json
from functools import cache

import pytest
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import (
    AutoTokenizer,
    BertConfig,
    BertModel,
    BertTokenizer,
    ByT5Tokenizer,
    CLIPConfig,
    CLIPModel,
    GPT2Config,
    GPT2LMHeadModel,
    TokenizersBackend,
)

from hf_tokplug import SubwordTokenizer, audit_tokenizer
from hf_tokplug.audit.checks import saved_file
from tests import suite
from tests.commands import tokplug

TEMPLATE = "{{ bos_token }}{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"


@cache
def sound_json():
    backend = suite.byte_bpe()
    backend.post_processor = None
    return backend.to_str()


def make_sound(edit_model=None):
    description = json.loads(sound_json())
    if edit_model:
        edit_model(description["model"])
    return TokenizersBackend(
        tokenizer_object=Tokenizer.from_str(json.dumps(description)),
        bos_token="<s>",
        eos_token="</s>",
        pad_token="<pad>",
        extra_special_tokens=["<|turn|>", "<|end|>"],
        chat_template=TEMPLATE,
    )


def save(tokenizer, folder, **config):
    tokenizer.save_pretrained(folder)
    stop = tokenizer.convert_tokens_to_ids("<|end|>")
    defaults = {"vocab_size": len(tokenizer), "eos_token_id": stop, "architectures": ["GPT2LMHeadModel"]}
    (folder / "config.json").write_text(json.dumps(defaults | config))
    return folder


def only_finding(*arguments, **options):
    [finding] = audit_tokenizer(*arguments, **options)
    return finding


def test_a_sound_tokenizer_has_no_findings(tmp_path):
    assert audit_tokenizer(save(make_sound(), tmp_path), against=make_sound()) == []


@pytest.mark.parametrize("spec", ["trigram", "hash-char", "bytes", ByT5Tokenizer()], ids=lambda spec: str(spec)[:9])
def test_tokenizers_without_a_vocabulary_are_sound(spec):
    assert audit_tokenizer(spec, against=spec) == []


def test_a_folder_of_ours_is_audited_too(tmp_path):
    suite.fresh("sentencepiece").save_pretrained(tmp_path)
    assert [finding for finding in audit_tokenizer(tmp_path, against=tmp_path) if finding.severity != "note"] == []


@pytest.mark.parametrize(
    ("symbol", "severity", "decoded"),
    [("Ą", "warning", "'ab'."), ("Ü", "error", "'a\ufffdb'.")],
    ids=["a control", "the first byte of Syriac"],
)
def test_a_missing_byte(symbol, severity, decoded):
    def rename(model):
        model["vocab"]["\xff\xff"] = model["vocab"].pop(symbol)

    finding = only_finding(make_sound(rename))
    assert (finding.code, finding.severity) == ("drops-text", severity)
    assert "lacks 1 of the 256 bytes" in finding.message
    assert finding.example.endswith(decoded)


def test_what_a_normalizer_removes_is_only_a_note():
    tokenizer = make_sound()
    tokenizer.backend_tokenizer.normalizer = normalizers.Replace("¶", "")
    finding = only_finding(tokenizer)
    assert (finding.code, finding.severity, finding.example) == ("drops-text", "note", "'a¶b' is decoded as 'ab'.")


def test_what_is_removed_before_the_vocabulary_is_not_blamed_on_it():
    tokenizer = make_sound()
    steps = [pre_tokenizers.Split("¶", "removed"), tokenizer.backend_tokenizer.pre_tokenizer]
    tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    assert only_finding(tokenizer).severity == "note"

    repairing = SubwordTokenizer.wrap(make_sound(), repair_text=True)
    assert repairing.tokenize("\x01") == []
    assert "drops-text" not in [finding.code for finding in audit_tokenizer(repairing)]


def test_a_token_without_a_merge_is_unreachable():
    def add(model):
        model["vocab"]["Ġzorbin"] = len(model["vocab"])

    finding = only_finding(make_sound(add))
    assert (finding.code, finding.tokens) == ("unreachable-tokens", ("Ġzorbin",))


def test_tokens_that_need_a_neighbour_are_reachable_and_those_that_are_split_first_are_not():
    tokens = ["[UNK]", "a", "b", "ж", "ab", "##b", ",", "##,", "Upper"]
    findings = audit_tokenizer(BertTokenizer({token: index for index, token in enumerate(tokens)}))
    assert [finding.tokens for finding in findings if finding.code == "unreachable-tokens"] == [("##,", "Upper")]


def test_a_class_that_overrides_its_file(tmp_path):
    tokenizer = make_sound()
    steps = [pre_tokenizers.Digits(individual_digits=True), tokenizer.backend_tokenizer.pre_tokenizer]
    tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    save(tokenizer, tmp_path)
    assert "class-overrides-file" not in [finding.code for finding in audit_tokenizer(tmp_path)]

    path = tmp_path / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"tokenizer_class": "GPT2Tokenizer", "unk_token": None}))
    finding = only_finding(tmp_path)
    assert finding.code == "class-overrides-file"
    assert finding.message.startswith("GPT2Tokenizer")


def test_a_double_start_token():
    tokenizer = make_sound()
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 0)])
    finding = only_finding(tokenizer)
    assert finding.code == "double-bos"
    assert "['<s>', '<s>', '<|turn|>']" in finding.example

    tokenizer.chat_template = TEMPLATE.removeprefix("{{ bos_token }}")
    assert audit_tokenizer(tokenizer) == []


@pytest.mark.parametrize("pad_token", ["</s>", "<|end|>"])
def test_padding_with_an_end_token(pad_token):
    tokenizer = make_sound()
    tokenizer.pad_token = pad_token
    finding = only_finding(tokenizer)
    assert finding.code == "pad-is-eos"
    assert finding.example.endswith("-100].")


def test_an_encoder_may_pad_with_the_end_token(tmp_path):
    tokenizer = make_sound()
    tokenizer.pad_token, tokenizer.chat_template = "</s>", None
    assert audit_tokenizer(save(tokenizer, tmp_path, architectures=["CLIPModel"])) == []


def test_a_marker_that_is_not_one_token():
    tokenizer = make_sound()
    tokenizer.chat_template = TEMPLATE + "{% if add_generation_prompt %}<|assistant|>{% endif %}"
    finding = only_finding(tokenizer)
    assert (finding.code, finding.tokens) == ("template-token-split", ("<|assistant|>",))


def test_a_turn_that_ends_in_no_stop_token(tmp_path):
    tokenizer = make_sound()
    finding = only_finding(save(tokenizer, tmp_path, eos_token_id=2))
    assert (finding.code, finding.severity, finding.tokens) == ("never-stops", "error", ("<|end|>",))

    stops = [2, tokenizer.convert_tokens_to_ids("<|end|>")]
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": stops}))
    assert audit_tokenizer(tmp_path) == []


def test_ids_without_a_row(tmp_path):
    tokenizer = make_sound()
    finding = only_finding(save(tokenizer, tmp_path, text_config={"vocab_size": len(tokenizer) - 1}))
    assert (finding.code, finding.tokens) == ("ids-beyond-embeddings", ("<|end|>",))


def test_the_placeholder_of_an_image_needs_no_row(tmp_path):
    tokenizer = make_sound()
    last = len(tokenizer) - 1
    assert audit_tokenizer(save(tokenizer, tmp_path, text_config={"vocab_size": last}, image_token_index=last)) == []


def make_gpt2(rows, **options):
    torch.manual_seed(0)
    # With only a few dimensions, a random row can lie as near to the unused ones as an under-trained row does.
    shape = {"n_embd": 64, "n_layer": 1, "n_head": 1, "bos_token_id": None, "eos_token_id": None}
    return GPT2LMHeadModel(GPT2Config(vocab_size=rows, **shape, **options))


@pytest.mark.parametrize("make", [make_sound, lambda: ByT5Tokenizer(extra_ids=0)], ids=["rust", "python"])
def test_a_model_with_too_few_rows_even_for_the_prompt(make):
    tokenizer = make()
    tokenizer.chat_template = None
    model = make_gpt2(len(tokenizer) // 3, tie_word_embeddings=False).bfloat16()
    finding = only_finding(tokenizer, model)
    assert (finding.code, len(finding.tokens)) == ("ids-beyond-embeddings", len(tokenizer) - len(tokenizer) // 3)


def test_a_checkpoint_needs_no_tokenizer_of_its_own(tmp_path):
    tokenizer = edited(lambda one: setattr(one, "chat_template", None))
    make_gpt2(len(tokenizer) - 1).half().save_pretrained(tmp_path)
    assert only_finding(tokenizer, tmp_path).tokens == ("<|end|>",)


def test_a_model_without_one_embedding_matrix_is_refused():
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    with pytest.raises(ValueError, match="CLIPModel has no single embedding matrix"):
        audit_tokenizer(make_sound(), CLIPModel(CLIPConfig(text_config=shape, vision_config=shape)))


def test_a_row_like_those_of_unused_tokens():
    torch.manual_seed(0)
    tokenizer = make_sound()
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    model = BertModel(BertConfig(vocab_size=len(tokenizer), **shape))
    rows = model.get_input_embeddings().weight.data
    rows[tokenizer.convert_tokens_to_ids(list("ÀÁõö÷øùúûüýþÿ"))] = 1  # the bytes that UTF-8 does not use
    assert audit_tokenizer(tokenizer, model) == []

    rows[tokenizer.convert_tokens_to_ids("Ġand")] = 1
    finding = only_finding(tokenizer, model)
    assert (finding.code, finding.tokens) == ("undertrained-tokens", ("Ġand",))


def swap_ids(model):
    model["vocab"]["x"], model["vocab"]["y"] = model["vocab"]["y"], model["vocab"]["x"]


def edited(edit):
    tokenizer = make_sound()
    edit(tokenizer)
    return tokenizer


DIFFERENCES = {
    "Only one of the two has 'zorbin'": lambda: edited(lambda one: one.add_tokens(["zorbin"])),
    "other ids for 'x', 'y'": lambda: make_sound(swap_ids),
    "merges": lambda: make_sound(lambda model: model["merges"].pop()),
    "normalize": lambda: edited(lambda one: setattr(one.backend_tokenizer, "normalizer", normalizers.NFKC())),
    "special tokens as eos_token": lambda: edited(lambda one: setattr(one, "eos_token", "<|end|>")),
    "add other special tokens": lambda: edited(lambda one: setattr(one, "add_eos_token", True)),
    "chat templates differ.": lambda: edited(lambda one: setattr(one, "chat_template", TEMPLATE + "!")),
}


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_each_difference_is_named_once(difference):
    finding = only_finding(make_sound(), against=DIFFERENCES[difference]())
    assert (finding.code, finding.severity) == ("differs", "error")
    assert difference in finding.message


def test_merges_in_another_order_are_shown_on_a_text_where_they_compete():
    def make(merges):
        vocabulary = {token: index for index, token in enumerate(["?", "x", "q", "z", "xq", "qz"])}
        return TokenizersBackend(tokenizer_object=Tokenizer(models.BPE(vocabulary, merges, unk_token="?")))

    finding = only_finding(make([("x", "q"), ("q", "z")]), against=make([("q", "z"), ("x", "q")]))
    assert finding.example == "'xqz' becomes ['xq', 'z'] = [4, 3] here, and ['x', 'qz'] = [1, 5] in the other."


def test_a_vocabulary_file_is_not_blamed_for_what_it_cannot_hold(tmp_path):
    folder = save(make_sound(), tmp_path / "model")
    assert audit_tokenizer(folder, against=folder / "tokenizer.json") == []

    (folder / "tokenizer.json").rename(tmp_path / "tokenizer.json")
    assert only_finding(tmp_path, against=make_sound(swap_ids)).tokens == ("x", "y")


@pytest.mark.hub
def test_unigram_tokens_that_tie_may_come_in_either_order(monkeypatch):
    by_class = AutoTokenizer.from_pretrained("google-t5/t5-small")
    by_file = Tokenizer.from_pretrained("google-t5/t5-small")
    assert by_class.encode("-------") != by_file.encode("-------").ids
    monkeypatch.setattr(saved_file, "AWKWARD_TEXTS", ["-------"])
    assert [finding.code for finding in audit_tokenizer("google-t5/t5-small")] == ["unreachable-tokens"]


@pytest.mark.parametrize("spec", ["trigam", "trigam:num_buckets=64"])
def test_a_mistyped_spec_gets_a_suggestion(spec, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ValueError, match="Did you mean 'trigram'"):
        audit_tokenizer(spec)


def test_the_command_fails_only_on_an_error_and_writes_json(tmp_path):
    tokenizer = edited(lambda one: setattr(one, "pad_token", "</s>"))
    folder, report = tmp_path / "model", tmp_path / "audit.json"
    warned = tokplug("audit", save(tokenizer, folder))
    assert (warned.returncode, warned.stdout.splitlines()[0]) == (0, "warning: pad-is-eos")

    tokenizer.add_tokens(["\x1b[31m[bold]"])
    failed = tokplug("audit", save(tokenizer, folder, vocab_size=len(tokenizer) - 1), "--json", report)
    assert failed.returncode == 1
    assert r"\x1b[31m[bold]" in failed.stdout
    assert [(one["severity"], one["code"]) for one in json.loads(report.read_text())] == [
        ("error", "ids-beyond-embeddings"),
        ("warning", "pad-is-eos"),
    ]


def test_json_does_not_replace_a_file_of_the_tokenizer(tmp_path):
    before = (save(make_sound(), tmp_path) / "tokenizer.json").read_bytes()
    assert tokplug("audit", tmp_path, "--json", tmp_path / "tokenizer.json").returncode == 1
    assert (tmp_path / "tokenizer.json").read_bytes() == before


@pytest.mark.hub
@pytest.mark.parametrize(
    ("spec", "codes"),
    [
        ("HuggingFaceTB/SmolLM2-135M-Instruct@main", ["drops-text", "class-overrides-file", "pad-is-eos"]),
        ("facebook/wav2vec2-base-960h", []),  # its "|" is a token, though it decodes as a space
    ],
)
def test_real_tokenizers_have_their_known_traps_and_no_others(spec, codes):
    assert [finding.code for finding in audit_tokenizer(spec)] == codes


@pytest.mark.hub
def test_gpt2_cannot_repeat_its_well_known_undertrained_tokens():
    finding = only_finding("openai-community/gpt2", model="openai-community/gpt2")
    assert {"ĠRandomRedditor", "ĠexternalToEVA", "ĠTheNitrome"} <= set(finding.tokens)
    assert len(finding.tokens) < 50
