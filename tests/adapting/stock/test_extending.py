import copy
import math
import random
import re
from itertools import combinations, pairwise

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_tokplug import extend_vocabulary
from hf_tokplug.adapting.stock.rows.input_rows import change_rows_by_hooks
from tests.adapting.stock.sources import ENGLISH, GERMAN, HINDI, KINDS, RUSSIAN, outputs, source
from tests.corpora import data, records

TEXTS = RUSSIAN + ENGLISH
NEW_TOKENS = 90


pytestmark = pytest.mark.filterwarnings("ignore::hf_tokplug.adapting.report.AdaptationWarning")
# The sample corpus is so small that every word must count, and none can be held out.
DEFAULTS = {"new_tokens": NEW_TOKENS, "steps": 0, "min_texts": 1, "progress": False}


def extend(kind, texts=TEXTS, **options):
    held_out = {"eval_texts": GERMAN[:2]} if texts is TEXTS else {}
    return extend_vocabulary(*source(kind), iter(texts), **DEFAULTS | held_out | options)


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def result(kind):
    return extend(kind, keep="ascii", steps=4)


@pytest.mark.many_cases
def test_old_tokens_keep_their_ids_and_new_ones_follow(kind, result):
    model, tokenizer = source(kind)
    assert (type(result.model), type(result.tokenizer)) == (type(model), type(tokenizer))
    assert tokenizer.get_vocab().items() <= result.tokenizer.get_vocab().items()
    assert sorted(result.tokenizer.get_vocab().values()) == list(range(len(tokenizer) + NEW_TOKENS))
    assert result.model.config.vocab_size == len(result.model.get_input_embeddings().weight) >= len(result.tokenizer)
    specials = "a ".join(tokenizer.all_special_tokens)
    assert result.tokenizer(specials, "b")["input_ids"] == tokenizer(specials, "b")["input_ids"]


@pytest.mark.many_cases
def test_the_new_language_round_trips_in_fewer_ids(result):
    for text in RUSSIAN:
        ids = result.tokenizer.encode(text, add_special_tokens=False)
        assert result.tokenizer.decode(ids).replace(" ", "") == text.replace(" ", "")  # WordPiece moves spaces
        assert len(ids) < 0.8 * len(text)


@pytest.mark.many_cases
def test_every_new_token_is_reachable(kind, result):
    new_ids = set(range(len(source(kind)[1]), len(result.tokenizer)))
    used = {index for ids in result.tokenizer(TEXTS)["input_ids"] for index in ids}
    model = result.tokenizer.backend_tokenizer.model
    for index in new_ids - used:  # a step on the way to a longer token, which other words will need
        text = model.id_to_token(index).removeprefix("##").removesuffix("</w>")
        words = [text, f"{text}~", f"a{text}"]
        assert any(token.id == index for word in words for token in model.tokenize(word))


def list_unchanged_outputs(kind):
    """A causal model also relearns the output rows of the old tokens that begin new ones, unless they are ASCII."""
    tokenizer = source(kind)[1]
    ids = range(len(tokenizer))
    return [index for index in ids if kind not in ("gpt2", "llama") or tokenizer.decode([index]).isascii()]


@pytest.mark.many_cases
def test_ascii_keeps_its_ids_and_the_models_outputs(kind, result):
    model, tokenizer = source(kind)

    @settings(max_examples=30)
    @given(st.lists(st.text(st.characters(max_codepoint=127)) | st.sampled_from(ENGLISH)).map("".join))
    def check(text):
        assert result.tokenizer.encode(text, verbose=False) == tokenizer.encode(text, verbose=False)

    check()
    old, new = (outputs(*pair, "The old boat.") for pair in ((model, tokenizer), (result.model, result.tokenizer)))
    unchanged = list_unchanged_outputs(kind) if model.get_output_embeddings() is not None else slice(None)
    torch.testing.assert_close(new[..., unchanged], old[..., unchanged])


@pytest.mark.many_cases
def test_only_the_new_rows_are_trained(kind, result):
    size = len(source(kind)[1])
    untrained = extend(kind, keep="ascii").model.state_dict()
    changed = [name for name, tensor in result.model.state_dict().items() if not tensor.equal(untrained[name])]
    for name in changed:
        old_ids = list_unchanged_outputs(kind) if name == "lm_head.weight" else range(size)
        assert result.model.state_dict()[name][old_ids].equal(untrained[name][old_ids])
    heads = [result.model.get_input_embeddings(), result.model.get_output_embeddings()]
    tables = {module.weight.data_ptr() for module in heads if module is not None}
    assert {result.model.state_dict()[name].data_ptr() for name in changed} == tables
    assert len(tables) == (2 if kind in ("llama", "gpt2") else 1)
    assert result.report["untied"] == (kind == "gpt2")
    assert all(weight.requires_grad and weight.grad is None for weight in heads[0].parameters())


@pytest.mark.many_cases
def test_what_training_sees_is_what_the_rows_become(kind):
    extended = extend(kind)
    new_ids = range(len(source(kind)[1]), len(extended.tokenizer))
    with change_rows_by_hooks(extended.model.requires_grad_(False), new_ids, with_head=True) as changes:
        for change in changes.values():
            change.data.normal_(std=0.05)
        during = outputs(extended.model, extended.tokenizer, RUSSIAN[0])
    torch.testing.assert_close(outputs(extended.model, extended.tokenizer, RUSSIAN[0]), during, atol=1e-4, rtol=0)


@pytest.mark.parametrize("keep", [["ascii", RUSSIAN[0]], (RUSSIAN[0], "ascii")])
def test_keep_takes_ascii_and_texts_together(keep):
    old, new = source("gpt2")[1], extend("gpt2", keep=keep, new_tokens=2000).tokenizer
    assert [new.encode(text) == old.encode(text) for text in (ENGLISH[0], *RUSSIAN[:2])] == [True, True, False]


@pytest.mark.parametrize("kind", ["gpt2", "bert", "t5", "generic"])
def test_keep_takes_texts(kind):
    tokenizer = source(kind)[1]
    texts = ENGLISH + GERMAN
    assert extend(kind, texts).tokenizer(GERMAN)["input_ids"] != tokenizer(GERMAN)["input_ids"]
    assert extend(kind, texts, keep=GERMAN).tokenizer(GERMAN)["input_ids"] == tokenizer(GERMAN)["input_ids"]


def test_keep_sees_every_pair_of_a_long_run():
    kept = "ก" * 255 + "ขค" + "ก" * 5
    assert extend("t5", ["ขคง"], keep=[kept]).tokenizer.convert_tokens_to_ids("ขค") == source("t5")[1].unk_token_id


def test_an_untrained_row_is_the_mean_of_its_pieces():
    model, tokenizer = source("gpt2")
    extended = extend("gpt2")
    for index in range(len(tokenizer), len(extended.tokenizer)):
        pieces = tokenizer.backend_tokenizer.model.tokenize(extended.tokenizer.convert_ids_to_tokens(index))
        mean = model.lm_head.weight[[piece.id for piece in pieces]].mean(0)
        torch.testing.assert_close(extended.model.lm_head.weight[index], mean)


def test_a_padded_matrix_is_used_up_first():
    extended = extend("gpt2", new_tokens=4)
    assert extended.model.config.vocab_size == source("gpt2")[0].config.vocab_size == len(extended.tokenizer) + 6


@pytest.mark.parametrize(("rows", "new_rows"), [(512, 640), (528, 592)])
def test_a_matrix_that_outgrows_its_padding_is_padded_to_the_same_multiple(rows, new_rows):
    model, tokenizer = copy.deepcopy(source("gpt2"))
    model.resize_token_embeddings(rows, mean_resizing=False)
    assert len(tokenizer) == 502
    assert extend_vocabulary(model, tokenizer, RUSSIAN, **DEFAULTS).model.config.vocab_size == new_rows


def test_a_tied_head_stays_tied_on_request():
    result = extend("gpt2", steps=4, untie=False)
    assert result.model.lm_head.weight is result.model.transformer.wte.weight
    assert not result.report["untied"]
    assert result.report["bits_per_byte"]["after"] != result.report["bits_per_byte"]["untrained"]


def test_chats_still_work():
    chat = [{"role": "user", "content": RUSSIAN[0]}]
    old, new = source("gpt2")[1], extend("gpt2").tokenizer
    old_ids, new_ids = (one.apply_chat_template(chat)["input_ids"] for one in (old, new))
    assert (new.decode(new_ids), new_ids[0], len(new_ids) < len(old_ids)) == (old.decode(old_ids), old_ids[0], True)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "figure", "sign"), [("llama", "bits_per_byte", -1), ("t5", "cosine", 1)])
def test_training_beats_the_mean_on_held_out_text(kind, figure, sign):
    texts = [" ".join(pair) for pair in pairwise(" ".join(GERMAN + ENGLISH).split()[::-1])]
    model, tokenizer = source(kind)
    torch.manual_seed(0)
    if kind == "t5":  # a decoder would pull the rows its own way too
        model = transformers.T5EncoderModel(copy.deepcopy(model.config))
    report = extend_vocabulary(model, tokenizer, texts, new_tokens=60, steps=100, eval_texts=GERMAN, min_texts=1).report
    assert sign * (report[figure]["after"] - report[figure]["untrained"]) > 0.005


def test_the_reports_bits_are_the_models_own_loss():
    model, tokenizer = source("llama")
    ids = tokenizer(GERMAN[0], return_tensors="pt")["input_ids"]
    nats = model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)
    report = extend("llama", eval_texts=GERMAN[:1]).report
    assert report["bits_per_byte"]["before"] == pytest.approx(nats * 1.442695 / len(GERMAN[0].encode()))
    assert report["ids_per_text"]["before"] == ids.shape[1]


def test_a_seed_gives_one_result_and_the_source_is_left_alone():
    model, tokenizer = copy.deepcopy(source("roberta"))
    model.train().to(torch.bfloat16)
    before = copy.deepcopy(model.state_dict()), tokenizer.backend_tokenizer.to_str()
    with torch.inference_mode():
        results = [extend_vocabulary(model, tokenizer, TEXTS, new_tokens=20, steps=3, seed=seed) for seed in (1, 1, 2)]
    first, again, other = (result.model.get_input_embeddings().weight for result in results)
    assert (first.dtype, first.equal(again), first.equal(other)) == (torch.bfloat16, True, False)
    torch.testing.assert_close(model.state_dict(), before[0], atol=0, rtol=0)
    assert (model.training, tokenizer.backend_tokenizer.to_str()) == (True, before[1])


def test_too_little_text_and_an_unknown_script_are_reported():
    assert "only 3 new tokens, not 90. Give more text" in str(extend("gpt2", ["Да"]).report)
    assert "unknown to the model" in str(extend("bert", HINDI, eval_texts=[HINDI[0] + "!"]).report)
    with pytest.raises(ValueError, match="eval_texts holds all the texts"):
        extend("gpt2", RUSSIAN, eval_texts=RUSSIAN)
    with pytest.raises(ValueError, match="no new token"):
        extend("gpt2", ENGLISH, keep="ascii")


@pytest.mark.parametrize(("kind", "is_named"), [("gpt2", True), ("llama", False)])
@pytest.mark.parametrize("texts", [HINDI, ["தமிழ் மொழி மிகவும் பழமையானது"]], ids=["hindi", "tamil"])
def test_a_split_pattern_that_cuts_at_vowel_signs_is_named(kind, is_named, texts):
    printed = str(extend(kind, texts, new_tokens=2000).report)
    assert ("cuts words at every vowel sign" in printed, "Give more text.\n" in printed) == (is_named, not is_named)


@pytest.mark.parametrize(("kind", "letters"), [("t5", "图书馆九点开门六关"), ("llama", "กขคงจฉชซญ")])
def test_long_texts_without_spaces_are_learned_from(kind, letters):
    texts = ["".join(random.Random(seed).choices(letters, k=1100)) for seed in range(3)]
    result = extend(kind, texts[1:], new_tokens=20, steps=3, eval_texts=texts[:1])
    assert len(result.tokenizer) == len(source(kind)[1]) + 20
    assert result.report["cosine"]["after"] != result.report["cosine"]["untrained"]


@pytest.mark.parametrize(("kind", "private"), [("gpt2", "zorbina.quaxley"), ("bert", "Qzxj"), ("t5", "ཀཁག")])
def test_a_token_needs_three_distinct_texts(kind, private):
    def encode_after(texts):
        result = extend_vocabulary(*source(kind), RUSSIAN + texts, steps=0, eval_texts=GERMAN[:1])
        return result.tokenizer.encode(private)

    two = [f"{private} {private} {private}", f"{private} !"]
    assert encode_after(two * 2) == source(kind)[1].encode(private) != encode_after([*two, f"{private} ?"])


@pytest.mark.parametrize("number", ["4111111111111111", "٠١٢٣٤٥٦٧٨٩"])
def test_no_token_has_more_digits_than_the_sources_tokens(number):
    def longest_run(tokenizer):
        texts = [tokenizer.decode([index]) for index in range(len(tokenizer))]
        return max(len(run) for text in texts for run in re.findall(r"\d+", text))

    extended = extend("gpt2", [f"{text} {number}" for text in ENGLISH], new_tokens=2000, min_texts=3)
    assert longest_run(extended.tokenizer) == longest_run(source("gpt2")[1])


def test_held_out_texts_have_no_part_in_choosing_the_tokens():
    words = ["".join(letters) for letters in combinations("бвгджзк", 4)][:20]
    result = extend("gpt2", words, new_tokens=2000)
    assert sum(len(result.tokenizer.tokenize(word)) > 1 for word in words) == result.report["texts"] == 2
    assert result.report["ids_per_text"]["after"] > 1


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_the_bits_of_a_copy_are_the_models_own_loss(kind):
    text = "All human beings are born free."
    result = extend(kind, eval_texts=[text])
    for stage, (model, tokenizer) in {"before": source(kind), "after": (result.model, result.tokenizer)}.items():
        ids = tokenizer(text, return_tensors="pt")["input_ids"]
        bits = model(ids, labels=ids).loss.item() * ids.numel() / math.log(2)
        assert result.report["copying_bits_per_byte"][stage] == pytest.approx(bits / len(text), rel=1e-4)


@pytest.mark.hub
@pytest.mark.parametrize("language", ["rus", "hin"])
def test_gpt2_gets_about_as_short_as_with_bpe_continue(language):
    from bpe_continue import continue_training

    texts = [record["text"] for record in records(data(f"ud_pud/{language}.jsonl"))]
    tokenizer = transformers.AutoTokenizer.from_pretrained("openai-community/gpt2")
    model = transformers.GPT2Model(transformers.GPT2Config(n_embd=4, n_layer=1, n_head=1))
    options = {"steps": 0, "min_texts": 1, "eval_texts": ENGLISH}
    ours = extend_vocabulary(model, tokenizer, texts[:800], **options).tokenizer.backend_tokenizer
    peer = continue_training(tokenizer.backend_tokenizer, texts=texts[:800], vocab_size=52257, show_progress=False)
    lengths = [sum(map(len, one.encode_batch(texts[800:]))) for one in (ours, peer)]
    assert lengths[0] < 1.001 * lengths[1]  # which of the last, equally rare pairs are taken is chance
