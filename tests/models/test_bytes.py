"""Models whose ids are bytes, and the arguments that any transformers program may pass."""

import pytest
import torch
import transformers
from torch.nn.functional import cross_entropy
from transformers.modeling_outputs import BaseModelOutput

from hf_tokplug import HashedConfig
from tests.models import tiny

TEXTS = [*tiny.TEXTS, "né 世界  x"]
both_kinds = pytest.mark.parametrize("kind", ["trigram", "hash-char"])
both_spellings = pytest.mark.parametrize("spelling", ["packed", "bytes"])


def in_bytes(kind="trigram", **options):
    return tiny.tokenizer(kind, spelling="bytes", **options)


def lively(head, backbone, tokenizer, backbone_options=None, **options):
    return tiny.enliven(tiny.model(head, backbone, tokenizer, backbone_options, **options))


def close(found, expected):
    torch.testing.assert_close(found, expected, atol=2e-4, rtol=1e-4)


@pytest.mark.many_cases
@both_kinds
@pytest.mark.parametrize("backbone", tiny.BACKBONES)
def test_a_classifier_gives_the_same_logits_in_both_spellings(kind, backbone):
    tokenizers = [tiny.tokenizer(kind), in_bytes(kind, padding_side="left")]
    packed, bytewise = (lively("sequence", backbone, tokenizer, table_width=16) for tokenizer in tokenizers)
    bytewise.load_state_dict(packed.state_dict())
    close(bytewise(**tiny.encode(tokenizers[1], TEXTS)).logits, packed(**tiny.encode(tokenizers[0], TEXTS)).logits)


@both_spellings
@pytest.mark.parametrize("backbone", tiny.BACKBONES)
def test_an_answers_scores_do_not_depend_on_the_batch(spelling, backbone):
    tokenizer = tiny.tokenizer(spelling=spelling)
    model = lively("answer", backbone, tokenizer)
    together = model(**tiny.encode(tokenizer, TEXTS))
    alone = model(**tiny.encode(tokenizer, TEXTS[3]))
    length = alone.start_logits.shape[1]
    close(together.start_logits[3:, :length], alone.start_logits)
    close(together.end_logits[3:, :length], alone.end_logits)


@both_spellings
@pytest.mark.parametrize("backbone", tiny.BACKBONES)
def test_a_choices_score_does_not_depend_on_the_other_choices(spelling, backbone):
    tokenizer = tiny.tokenizer(spelling=spelling)
    model = lively("choice", backbone, tokenizer)

    def scores(choices):
        return model(**{name: rows[None] for name, rows in tiny.encode(tokenizer, choices).items()}).logits

    close(scores(TEXTS), torch.cat([scores([text]) for text in TEXTS], dim=1))


@pytest.mark.many_cases
@both_kinds
@pytest.mark.parametrize("backbone", tiny.BACKBONES)
def test_a_causal_model_has_the_stock_shape_and_sees_no_later_id(kind, backbone):
    tokenizer = in_bytes(kind)
    model = lively("causal", backbone, tokenizer)
    ids = tiny.encode(tokenizer, "a hippopotamus né 世界 sat")["input_ids"]
    output = model(ids, labels=ids, output_hidden_states=True)
    assert output.logits.shape[-1] == len(tokenizer) == model.config.vocab_size
    close(output.loss, cross_entropy(output.logits[0, :-1], ids[0, 1:]))
    close(output.logits, model.get_output_embeddings()(model.base_model(ids).last_hidden_state))
    close(output.logits, model.lm_head(output.hidden_states[-1]))
    for length in range(1, ids.shape[1]):
        close(model(ids[:, :length], use_cache=False).logits, output.logits[:, :length])


def test_the_backbone_runs_once_a_word():
    tokenizer, widths = in_bytes(lexicon=None), []
    model = tiny.model("causal", "llama", tokenizer)
    model.model.backbone.layers[0].register_forward_pre_hook(lambda _, inputs: widths.append(inputs[0].shape[1]))
    ids = tiny.encode(tokenizer, "three long words")["input_ids"]
    model(ids, labels=ids)
    cache = None
    for index in ids[0]:
        cache = model(index.view(1, 1), cache=cache)[1]
    assert widths == [5, 1, 1, 1, 1, 1]


@pytest.mark.many_cases
@pytest.mark.parametrize(("backbone", "options"), [("gpt2", {}), ("mistral", {"sliding_window": 3}), ("roberta", {})])
@pytest.mark.parametrize("chunk", [1, 3, 7])
def test_a_cache_may_stop_anywhere_in_a_word(backbone, options, chunk):
    tokenizer = in_bytes(padding_side="left")
    sizes = {"intermediate_size": 64, "num_key_value_heads": 2} if backbone == "mistral" else {}
    model = lively("causal", backbone, tokenizer, options | sizes)
    ids, mask = tiny.encode(tokenizer, TEXTS).values()
    expected = model(ids, mask, use_cache=False).logits
    cache, parts = transformers.DynamicCache(), []
    for start in range(0, ids.shape[1], chunk):
        parts.append(model(ids[:, start : start + chunk], mask[:, : start + chunk], cache=cache).logits)
    close(torch.cat(parts, 1), expected)
    assert cache.get_seq_length() == ids.shape[1]

    cache.crop(-9)
    order = torch.tensor([2, 0, 0, 3])
    cache.reorder_cache(order)
    close(model(ids[order, -9:], mask[order], cache=cache).logits, expected[order, -9:])


@pytest.mark.many_cases
@both_kinds
@both_spellings
@pytest.mark.parametrize("head", ["base", "token", "masked", "causal"])
@pytest.mark.parametrize("backbone", tiny.BACKBONES)
def test_packed_sequences_do_not_see_each_other(kind, spelling, head, backbone):
    tokenizer = tiny.tokenizer(kind, spelling=spelling)
    model = lively(head, backbone, tokenizer)
    rows = tokenizer(["a hippopotamus", "né sat", "the cat saw"], add_special_tokens=False)["input_ids"]
    rows[0].pop()  # cut inside a word
    batch = transformers.DataCollatorWithFlattening()([{"input_ids": row} for row in rows])
    alone = torch.cat([model(torch.tensor([row]))[0] for row in rows], 1)
    close(model(batch["input_ids"], position_ids=batch["position_ids"])[0], alone)


def test_a_decoder_keeps_packed_sequences_in_their_row():
    model, shapes = tiny.model("causal", "llama", in_bytes()), []
    model.model.backbone.layers[0].register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape[:2]))
    model(torch.tensor([[5, 6, 7, 8, 9]]), position_ids=torch.tensor([[0, 1, 2, 0, 1]]))
    assert shapes == [(1, 5)]


@both_spellings
@pytest.mark.parametrize("head", tiny.HEADS)
def test_the_usual_position_ids_change_nothing(spelling, head):
    tokenizer = tiny.tokenizer(spelling=spelling, padding_side="left")
    model, batch = lively(head, "gpt2", tokenizer), tiny.encode(tokenizer, TEXTS)
    mask = batch["attention_mask"]
    for position_ids in ((mask.cumsum(1) - 1).masked_fill(mask == 0, 1), torch.arange(mask.shape[1])[None]):
        close(model(**batch, position_ids=position_ids)[0], model(**batch)[0])


@pytest.mark.many_cases
@pytest.mark.parametrize(("kind", "spelling"), [("trigram", "bytes"), ("hash-char", "bytes"), ("hash-char", "packed")])
@pytest.mark.parametrize("head", [*tiny.HEADS, "answer"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_inputs_embeds_stand_for_the_ids(kind, spelling, head, dtype):
    tokenizer = tiny.tokenizer(kind, spelling=spelling)
    model = lively(head, "roberta", tokenizer).to(dtype)
    ids, mask = tiny.encode(tokenizer, TEXTS, truncation=True, max_length=20).values()
    vectors = model.get_input_embeddings()(ids)
    close(model(inputs_embeds=vectors, attention_mask=mask)[0], model(ids, mask)[0])
    assert not torch.equal(model(ids, mask, inputs_embeds=vectors.flip(-1))[0], model(ids, mask)[0])


@both_kinds
@pytest.mark.parametrize("shown", ["mask", "original", "random"])
def test_the_masked_model_sees_no_byte_of_a_word_whose_first_id_has_a_label(kind, shown):
    tokenizer = in_bytes(kind, lexicon=None) if kind == "trigram" else in_bytes(kind)
    model = lively("masked", "bert", tokenizer)
    texts = ["a wolf sat", "a bird sat"] if kind == "trigram" else ["a 世 sat", "a क sat"]
    word = slice(2, 7) if kind == "trigram" else slice(3, 6)
    ids = tiny.encode(tokenizer, texts)["input_ids"]
    assert not torch.allclose(*model(ids).logits)
    for column in range(word.start, word.stop):
        chosen = [word.start, column]
        labels = torch.full_like(ids, -100)
        labels[:, chosen] = ids[:, chosen]
        masked = ids.clone()
        if shown != "original":
            masked[:, chosen] = tokenizer.mask_token_id if shown == "mask" else 1300
        output = model(masked, labels=labels)
        close(*output.logits)
        close(output.loss, cross_entropy(output.logits[:, word].transpose(1, 2), ids[:, word]))


def test_a_word_with_only_a_later_byte_masked_is_restored_and_not_scored():
    tokenizer = in_bytes(lexicon=None)
    model = lively("masked", "bert", tokenizer)
    ids = tiny.encode(tokenizer, "a wolf sat")["input_ids"]
    is_masked = torch.arange(ids.shape[1]) == 4
    output = model(ids.masked_fill(is_masked, tokenizer.mask_token_id), labels=ids.masked_fill(~is_masked, -100))
    close(output.logits, model(ids).logits)
    assert output.loss == 0


def test_the_masked_model_learns_to_write_a_hidden_word():
    tokenizer = in_bytes(lexicon=None)
    model = tiny.model("masked", "bert", tokenizer)
    ids = tiny.encode(tokenizer, ["one wolf", "two bird"])["input_ids"]
    labels = torch.where(torch.arange(ids.shape[1]).clamp(4, 8) == torch.arange(ids.shape[1]), ids, -100)
    tiny.train(model, {"input_ids": ids, "labels": labels}, steps=80, rate=1e-2)
    assert tokenizer.batch_decode(model(ids, labels=labels).logits.argmax(-1)[:, 4:9]) == [" wolf", " bird"]


def test_a_words_label_may_stand_after_its_space():
    tokenizer = in_bytes(lexicon=None)
    model, encoding = tiny.model("token", "bert", tokenizer), tiny.encode(tokenizer, "to Oslo")
    first_letter = encoding.char_to_token(3)
    labels = torch.full_like(encoding["input_ids"], -100)
    at_letter, at_space = (labels.index_fill(1, torch.tensor(first_letter - back), 1) for back in (0, 1))
    assert model(**encoding, labels=at_letter).loss == model(**encoding, labels=at_space).loss > 0


@pytest.mark.many_cases
@both_kinds
@pytest.mark.parametrize("head", [*tiny.HEADS, *tiny.MORE_HEADS])
def test_every_head_reloads_with_its_narrow_embedding_matrix(kind, head, tmp_path):
    tokenizer = in_bytes(kind)
    model = lively(head, "t5" if head == "seq2seq" else "bert", tokenizer, table_width=8, speller_layers=1)
    assert model.get_input_embeddings().weight.numel() == tokenizer.num_buckets * 8
    batch = tiny.encode(tokenizer, TEXTS)
    if head == "choice":
        batch = {name: values[None] for name, values in batch.items()}
    if head == "seq2seq":
        batch["decoder_input_ids"] = batch["input_ids"]
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    loaded, report = (tiny.HEADS | tiny.MORE_HEADS)[head].from_pretrained(tmp_path, output_loading_info=True)
    assert not any(report.values())
    close(loaded(**batch)[0], model(**batch)[0])
    assert transformers.AutoTokenizer.from_pretrained(tmp_path).spelling == "bytes"


@pytest.mark.parametrize("dtype", [torch.int16, torch.uint16, torch.int32])
def test_bytes_may_come_in_narrow_integers(dtype):
    tokenizer = in_bytes()
    model, ids = tiny.model("causal", "llama", tokenizer), tiny.encode(tokenizer, TEXTS[0])["input_ids"]
    assert model(ids.to(dtype), labels=ids.to(dtype)).loss == model(ids, labels=ids).loss


@both_spellings
@pytest.mark.parametrize(("scaling", "scheme"), [("sum", "independent"), ("sqrt", "uncased")])
def test_the_path_of_a_gpu_gives_the_same_vectors_and_gradients(spelling, scaling, scheme):
    tokenizer = tiny.tokenizer(spelling=spelling, scheme=scheme)
    embedding = lively("base", "bert", tokenizer, scaling=scaling).get_input_embeddings()
    torch.nn.init.normal_(embedding.space)
    ids = tiny.encode(tokenizer, TEXTS)["input_ids"].flatten()
    starts = tokenizer._engine.starts_position(ids)
    results = []
    for embed in (embedding._embed, embedding._embed_in_torch):
        vectors = embed(ids, starts)
        results.append([vectors, *torch.autograd.grad(vectors.square().sum(), list(embedding.parameters()))])
    close(*results)


@both_kinds
@pytest.mark.parametrize("backbone", tiny.ENCODER_DECODERS)
def test_a_source_that_is_cut_inside_a_word_may_be_given_as_vectors(kind, backbone):
    tokenizer = in_bytes(kind)
    model = lively("seq2seq", backbone, tokenizer)
    batch = tokenizer(
        ["a hippopotamus", "a 世界世界", "a"], max_length=6, truncation=True, padding=True, return_tensors="pt"
    )
    ids, mask = batch["input_ids"], batch["attention_mask"]
    vectors = model.get_input_embeddings()(ids)
    expected = model(ids, mask, decoder_input_ids=ids[:, :5]).logits
    close(model(inputs_embeds=vectors, attention_mask=mask, decoder_inputs_embeds=vectors[:, :5]).logits, expected)
    close(model(ids, mask, decoder_input_ids=ids[:, :5], position_ids=torch.arange(6)[None]).logits, expected)


@both_spellings
@pytest.mark.parametrize("backbone", tiny.ENCODER_DECODERS)
def test_the_decoder_does_not_see_encoder_outputs_that_the_mask_hides(spelling, backbone):
    tokenizer = tiny.tokenizer(spelling=spelling)
    model = lively("seq2seq", backbone, tokenizer)
    batch = tiny.encode(tokenizer, "a cat saw hippopotamuses there")
    kept = batch.word_to_tokens(3).start
    states = model.get_encoder()(**batch).last_hidden_state
    mask = (torch.arange(states.shape[1]) < kept).long()[None]
    target = {"decoder_input_ids": batch["input_ids"][:, :4]}

    masked = model(encoder_outputs=(states,), attention_mask=mask, **target).logits
    close(masked, model(encoder_outputs=(states[:, :kept],), **target).logits)
    assert not torch.allclose(masked, model(encoder_outputs=(states,), **target).logits, atol=1e-3)

    first_step = {"max_new_tokens": 2, "output_logits": True, "return_dict_in_generate": True}
    generated = model.generate(encoder_outputs=BaseModelOutput(states), attention_mask=mask, **first_step)
    cut_off = model.generate(encoder_outputs=BaseModelOutput(states[:, :kept]), **first_step)
    close(generated.logits, cut_off.logits)
    with pytest.raises(ValueError, match="one value for each id"):
        model(encoder_outputs=(states,), attention_mask=mask[:, :kept], **target)


def test_bart_ends_an_output_that_is_cut_off_with_the_tokenizers_end():
    tokenizer = in_bytes()
    written = tiny.model("seq2seq", "bart", tokenizer).generate(**tiny.encode(tokenizer, "a cat"), max_new_tokens=3)
    assert written[0, -1] == tokenizer.eos_token_id


def test_mistakes_are_named():
    tokenizer = in_bytes()
    model, ids = tiny.model("causal", "gpt2", tokenizer), tiny.encode(tokenizer, "a hippopotamus")["input_ids"]
    foreign = transformers.AutoModel.from_config(tiny.backbone("gpt2"))(ids, use_cache=True)[1]
    restarts = torch.arange(ids.shape[1])[None] % 4
    for call, message in [
        (lambda: model(tiny.encode(tiny.tokenizer(), "hippopotamus")["input_ids"]), "cannot read the id"),
        (lambda: model.config.check_tokenizer(tiny.tokenizer()), "spelling is 'packed', the model's 'bytes'"),
        (lambda: model.use_lexicon_of(tokenizer.with_lexicon([" a"])), "keeps its lexicon"),
        (lambda: model(ids, cache=foreign), "not filled by a hashed model"),
        (lambda: model(ids, position_ids=restarts, cache=transformers.DynamicCache()), "cannot hold packed"),
        (lambda: model(), "input_ids or inputs_embeds"),
        (lambda: tiny.model("base", "gpt2", tokenizer)(ids, cache=foreign), "that generates"),
        (lambda: tiny.model("token", "gpt2", tokenizer)(ids, past_key_values=foreign), "that generates"),
        (lambda: tiny.model("causal", "modernbert", tokenizer)(ids, cache=foreign), "cannot go on from a cache"),
        (lambda: tiny.model("seq2seq", "t5", tokenizer)(ids, position_ids=restarts, labels=ids), "one answer for each"),
        (lambda: tiny.model("sequence", "bert", tokenizer)(ids, position_ids=restarts), "one answer for each row"),
        (lambda: tiny.model("causal", "gpt2", tokenizer, lm_loss="multi-label"), "lm_loss must be one of"),
        (lambda: tiny.model("seq2seq", "bert", tokenizer), "takes an encoder-decoder"),
        (lambda: HashedConfig.for_tokenizer(tokenizer, tiny.backbone("bert"), table_width=0), "table_width"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
