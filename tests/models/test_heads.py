"""Every head on every backbone."""

import pytest
import torch
import transformers

from hf_tokplug import HashedConfig, TrigramTokenizer
from tests import suite
from tests.models import tiny

every_backbone = pytest.mark.parametrize("backbone", tiny.BACKBONES)
every_head = pytest.mark.parametrize("head", tiny.HEADS)
both_kinds = pytest.mark.parametrize("kind", ["trigram", "hash-char"])
OPEN_ENDED = tiny.tokenizer(special_tokens_pattern="bos")


def check_batch_equals_texts(model, tokenizer):
    for side in ("left", "right"):
        batch = tiny.encode(tokenizer, padding_side=side)
        together = model(**batch)[0]
        for text, output, mask in zip(tiny.TEXTS, together, batch["attention_mask"], strict=True):
            alone = model(**tiny.encode(tokenizer, [text]))[0][0]
            torch.testing.assert_close(output if output.ndim == 1 else output[mask == 1], alone, atol=2e-5, rtol=1e-4)


@pytest.mark.many_cases
@every_backbone
@every_head
@both_kinds
def test_a_padded_batch_gives_what_its_texts_give_alone(kind, head, backbone):
    tokenizer = tiny.tokenizer(kind)
    check_batch_equals_texts(tiny.model(head, backbone, tokenizer), tokenizer)


@pytest.mark.many_cases
@pytest.mark.parametrize(
    ("backbone", "options"),
    [
        ("electra", {"embedding_size": 16}),
        ("distilbert", {}),
        ("deberta-v2", {}),
        ("mpnet", {}),
        ("albert", {}),
        ("bloom", {}),
        ("opt", {"word_embed_proj_dim": 32}),
    ],
)
@pytest.mark.parametrize("head", ["base", "masked"])
def test_further_backbones_need_no_code(backbone, options, head):
    tokenizer = tiny.tokenizer()
    check_batch_equals_texts(tiny.model(head, backbone, tokenizer, options), tokenizer)


def labelled_batch(head, tokenizer):
    batch = tiny.encode(tokenizer)
    ids, is_padding = batch["input_ids"], batch["attention_mask"] == 0
    if head == "masked":
        is_masked = (torch.arange(ids.shape[1]) % 3 == 1) & ~is_padding
        batch["labels"] = ids.masked_fill(~is_masked, -100)
        batch["input_ids"] = ids.masked_fill(is_masked, tokenizer.mask_token_id)
    else:
        labels = {"sequence": torch.tensor([0, 1, 0]), "token": ids % 2, "causal": ids}[head]
        batch["labels"] = labels if head == "sequence" else labels.masked_fill(is_padding, -100)
    return batch


@pytest.mark.many_cases
@every_backbone
@pytest.mark.parametrize(
    ("kind", "head", "lm_loss"),
    [(kind, head, "softmax") for kind in ("trigram", "hash-char") for head in list(tiny.HEADS)[1:]]
    + [("trigram", head, "multi-label") for head in ("masked", "causal")],
)
def test_the_loss_falls_and_reaches_every_weight(kind, head, lm_loss, backbone):
    tokenizer = tiny.tokenizer(kind)
    model = tiny.model(head, backbone, tokenizer, lm_loss=lm_loss)
    losses = tiny.train(model, labelled_batch(head, tokenizer), steps=30, rate=1e-2)
    assert losses[-1] < 0.7 * losses[0]
    assert [name for name, weight in model.named_parameters() if weight.grad is None] == []


@every_backbone
def test_no_vocabulary_matrix_is_left_and_the_callers_config_is_untouched(backbone):
    config = tiny.backbone(backbone)
    before = config.to_dict()
    for head in ("causal", "masked", "base"):
        hashed = HashedConfig.for_tokenizer(OPEN_ENDED, config, closed_lexicon=True)
        model = tiny.HEADS[head].from_config(hashed)
        assert max(max(weight.shape) for weight in model.parameters()) <= 513
        assert hashed.backbone_config.to_dict().get("is_decoder") == before.get("is_decoder")
    assert config.to_dict() == before


@every_backbone
def test_the_backbone_sees_one_position_a_word(backbone):
    tokenizer = tiny.tokenizer()
    model = tiny.model("base", backbone, tokenizer, attn_implementation="eager")
    batch = tiny.encode(tokenizer, "internationalization a")
    output = model(**batch, output_attentions=True, output_hidden_states=True)
    assert (output.attentions[0].shape[-1], output.hidden_states[0].shape[1], batch["input_ids"].shape[1]) == (4, 6, 6)
    assert torch.equal(output.last_hidden_state[0, 1], output.last_hidden_state[0, 3])


@pytest.mark.many_cases
@every_backbone
@pytest.mark.parametrize("head", ["causal", "masked"])
@pytest.mark.parametrize("training", [False, True])
def test_only_a_masked_model_reads_later_words(backbone, head, training):
    tokenizer = tiny.tokenizer()
    model = tiny.model(head, backbone, tokenizer).train(training)

    def first_logits(text):
        torch.manual_seed(0)
        return model(**tiny.encode(tokenizer, text)).logits[0, :4]

    same = torch.equal(first_logits("the hippopotamus sat there"), first_logits("the hippopotamus saw there"))
    assert same == (head == "causal")


@every_backbone
def test_a_masked_word_cannot_be_read_from_its_other_ids(backbone):
    tokenizer = tiny.tokenizer()
    model = tiny.model("masked", backbone, tokenizer)
    expected = model(**tiny.encode(tokenizer, "a [MASK] sat")).logits[0, 2]
    for word in ("internationalization", "hippopotamus", "cat"):
        ids = tiny.encode(tokenizer, f"a {word} sat")["input_ids"]
        labels = torch.full_like(ids, -100)
        labels[0, 2], ids[0, 2] = ids[0, 2], tokenizer.mask_token_id
        torch.testing.assert_close(model(ids, labels=labels).logits[0, 2], expected)


def test_a_masked_continuation_is_restored_and_not_scored():
    tokenizer = tiny.tokenizer()
    model, clean = tiny.model("masked", "bert", tokenizer), tiny.encode(tokenizer, "a hippopotamus sat")["input_ids"]
    ids, labels = clean.clone(), torch.full_like(clean, -100)
    labels[0, 3], ids[0, 3] = clean[0, 3], tokenizer.mask_token_id
    output = model(ids, labels=labels)
    assert torch.equal(output.logits, model(clean).logits)
    assert output.loss == 0


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_causal_loss_shifts_by_word_and_counts_others_as_unknown(side):
    tokenizer = tiny.tokenizer()
    model = tiny.model("causal", "llama", tokenizer)
    batch = tokenizer(
        ["a hippopotamus sat"], padding="max_length", max_length=9, padding_side=side, return_tensors="pt"
    )
    output = model(**batch, labels=batch["input_ids"])
    predictions = output.logits[batch["attention_mask"] == 1][[0, 1, 2, 4]]
    targets = torch.tensor(tokenizer.convert_tokens_to_ids(["a", "[UNK]", "▁sat", "[SEP]"]))
    torch.testing.assert_close(output.loss, torch.nn.functional.cross_entropy(predictions, targets))


def test_the_multi_label_loss_asks_for_the_next_words_fingerprint():
    tokenizer = tiny.tokenizer(lexicon=None, special_tokens_pattern="none")
    model = tiny.model("causal", "llama", tokenizer, lm_loss="multi-label")
    ids, target = tiny.encode(tokenizer, "a hippopotamus")["input_ids"], torch.zeros(513)
    target[[*tokenizer.fingerprint("hippopotamus"), 512]] = 1
    scores = model.lm_head(model.model(ids).last_hidden_state[0, 0])
    expected = torch.nn.functional.binary_cross_entropy_with_logits(scores, target, reduction="sum")
    torch.testing.assert_close(model(ids, labels=ids).loss, expected)


def test_the_token_loss_counts_a_word_once():
    tokenizer = tiny.tokenizer()
    model, ids = tiny.model("token", "bert", tokenizer), tiny.encode(tokenizer, "a internationalization")["input_ids"]
    losses = [model(ids, labels=torch.tensor([[-100, 0, 1, rest, rest, -100]])).loss for rest in (-100, 0, 1)]
    assert losses[0] == losses[1] == losses[2]


@pytest.mark.parametrize(("pooling", "rows"), [("first", [0]), ("last", [4]), ("mean", [0, 1, 3, 4])])
def test_pooling(pooling, rows):
    tokenizer = tiny.tokenizer()
    model, batch = tiny.model("sequence", "gpt2", tokenizer, pooling=pooling), tiny.encode(tokenizer, "hippopotamus a")
    torch.testing.assert_close(model(**batch).logits[0], model.classifier(model.model(**batch)[0][0, rows].mean(0)))


def test_the_mean_of_a_long_text_does_not_overflow_half_precision():
    tokenizer = tiny.tokenizer()
    model = tiny.model("sequence", "gpt2", tokenizer, {"max_position_embeddings": 3002, "num_hidden_layers": 0})
    model.model.backbone.ln_f.bias.data.fill_(30)
    batch = tiny.encode(tokenizer, [" a" * 3000, "a cat"])
    expected = model(**batch).logits
    torch.testing.assert_close(model.half()(**batch).logits, expected.half(), atol=0.02, rtol=0.01)


@pytest.mark.parametrize("head", ["sequence", "token"])
def test_a_backbones_own_head_is_kept_on_request(head, tmp_path):
    tokenizer, auto = tiny.tokenizer(), tiny.HEADS[head]
    model = tiny.model(head, "bert", tokenizer, backbone_head=auto.__name__, num_labels=3)
    check_batch_equals_texts(model, tokenizer)
    ids = tiny.encode(tokenizer, "a cat")["input_ids"]
    expected = model.model.backbone(inputs_embeds=model.get_input_embeddings()(ids)).logits
    model.save_pretrained(tmp_path)
    torch.testing.assert_close(auto.from_pretrained(tmp_path)(ids).logits, expected)
    assert expected.shape[-1] == 3


def test_token_types_reach_a_backbone_that_has_them():
    tokenizer = tiny.tokenizer()
    batch = tokenizer("a hippopotamus", "sat", return_token_type_ids=True, return_tensors="pt")
    for backbone, has_types in (("bert", True), ("gpt2", False)):
        model = tiny.model("base", backbone, tokenizer)
        assert torch.equal(model(**batch)[0], model(batch["input_ids"])[0]) != has_types


def test_an_added_token_needs_no_resize():
    tokenizer = tiny.tokenizer()
    model = tiny.model("causal", "gpt2", tokenizer)
    tokenizer.add_tokens(["<x>"])
    model.resize_token_embeddings(len(tokenizer))
    assert model(**tiny.encode(tokenizer, "a<x>")).logits.shape == (1, 4, len(tokenizer))


@pytest.mark.parametrize(
    ("backbone", "message"),
    [
        (transformers.T5Config(), "encoder-decoder"),
        (transformers.ViTConfig(), "no vocabulary to replace"),
        (transformers.CLIPTextConfig(), "does not take inputs_embeds"),
        (tiny.backbone("fnet"), "cannot be kept from reading later words"),
        (tiny.backbone("ibert"), "its input embedding is a QuantEmbedding"),
        ("bert", "must be a configuration"),
    ],
)
def test_a_backbone_that_cannot_be_wrapped_says_why(backbone, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tiny.HEADS["causal"].from_config(HashedConfig.for_tokenizer(OPEN_ENDED, backbone, closed_lexicon=True))


def test_the_direction_is_checked_for_every_backbone_and_after_loading(tmp_path):
    tokenizer = tiny.tokenizer()
    masked = tiny.model("masked", "gpt_neox", tokenizer, {"intermediate_size": 64})
    first, second = masked(**tiny.encode(tokenizer, ["a cat", "a sat"])).logits[:, 1]
    assert not torch.equal(first, second)
    with pytest.raises(ValueError, match="cannot read later words"):
        tiny.model("masked", "mamba", tokenizer)
    tiny.model("masked", "fnet", OPEN_ENDED, closed_lexicon=True).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="cannot be kept from reading later words"):
        tiny.HEADS["causal"].from_pretrained(tmp_path)


def test_labels_that_cannot_be_predicted_get_a_warning(monkeypatch):
    tokenizer, warnings = tiny.tokenizer("hash-char"), []
    monkeypatch.setattr("hf_tokplug.models.generation.packed_lm.logger.warning_once", warnings.append)
    ids = tiny.encode(tokenizer, "Приветмиркакдела")["input_ids"]
    for max_code_point in (0x4FF, 255):
        tiny.model("causal", "gpt2", tokenizer, max_code_point=max_code_point)(ids, labels=ids)
        assert ["higher max_code_point" in warning for warning in warnings] == [True] * (max_code_point == 255)


def test_other_mistakes_are_named():
    tokenizer = tiny.tokenizer()
    model, ids = tiny.model("causal", "roberta", tokenizer), tiny.encode(tokenizer, "a cat")["input_ids"]
    for call, message in [
        (lambda: model(ids.float()), "torch.int64"),
        (lambda: model(ids[0]), r"shape \[batch, length\]"),
        (lambda: model(ids, position_ids=ids[:, 1:]), "position_ids must have one number for each id"),
        (lambda: model(inputs_embeds=model.get_input_embeddings()(ids)), 'spelling="bytes"'),
        (lambda: model(ids.int()), 'spelling="bytes"'),
        (lambda: model(**tiny.encode(tokenizer, " a" * 93)), "takes 95 positions, and the backbone has 94"),
        (
            lambda: tiny.model("causal", "gpt2", TrigramTokenizer())(ids * 0, labels=ids * 0),
            "Give the tokenizer a lexicon",
        ),
        (lambda: tiny.model("base", "bert", suite.shared("byte-bpe")), "not a SubwordTokenizer"),
        (lambda: tiny.model("base", "bert", tokenizer, pooling="max"), "pooling must be one of"),
        (lambda: tiny.model("base", "bert", tokenizer, hidden_size=8), "no setting 'hidden_size'"),
        (lambda: model.config.check_tokenizer(tiny.tokenizer(num_buckets=9)), "num_buckets is 9, the model's 512"),
        (lambda: model.config.check_tokenizer(tiny.tokenizer("hash-char")), "class is 'HashCharTokenizer'"),
        (lambda: transformers.pipeline("text-generation", model, tokenizer=TrigramTokenizer()), "does not match"),
        (lambda: model.generate(ids, tokenizer=tokenizer.with_lexicon(["a"])), r"lexicon \(1 words\) is not"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()
