import copy

import pytest
import torch
from transformers import GenerationConfig, StopStringCriteria, pipeline

from hf_tokplug import build_lexicon
from hf_tokplug.hf.compatibility import cache_argument
from hf_tokplug.models.generation.generate import StopStrings
from hf_tokplug.models.generation.packed_lm import WithSpareScores
from tests.models import tiny

every_backbone = pytest.mark.parametrize("backbone", tiny.BACKBONES)
FOR_GENERATION = {"special_tokens_pattern": "bos", "padding_side": "left"}
# Among a dozen words, a random model would soon repeat itself whatever the context.
TOKENIZER = tiny.tokenizer(**FOR_GENERATION, lexicon=[*tiny.tokenizer().lexicon, *(f" w{n}" for n in range(300))])
TOKENIZERS = {"trigram": TOKENIZER, "hash-char": tiny.tokenizer("hash-char", **FOR_GENERATION)}
both_kinds = pytest.mark.parametrize("kind", TOKENIZERS)
SIX = {"max_new_tokens": 6, "min_new_tokens": 6}
# transformers 5.17 counts padding as a repeat, for any model.
PENALTY = {"repetition_penalty": 1.5, "suppress_tokens": [TOKENIZER.pad_token_id, TOKENIZER.unk_token_id]}


def lively(backbone, tokenizer=TOKENIZER, **options):
    """Large random weights, so that the next word depends on the context."""
    return tiny.model("causal", backbone, tokenizer, {"initializer_range": 0.3, **options})


@pytest.mark.many_cases
@every_backbone
@both_kinds
@pytest.mark.parametrize("options", [{}, {"num_beams": 3}, {"do_sample": True}, PENALTY])
def test_cached_equals_uncached_and_a_batch_its_prompts(backbone, kind, options):
    tokenizer = TOKENIZERS[kind]
    model = lively(backbone, tokenizer)

    def continuations(texts, **more):
        torch.manual_seed(1)
        return model.generate(**tiny.encode(tokenizer, texts), **SIX, **options, **more)[:, -6:].tolist()

    cached = continuations(tiny.TEXTS)
    assert cached == continuations(tiny.TEXTS, use_cache=False)
    assert len({index for row in cached for index in row}) > 2
    if "do_sample" not in options:
        assert cached == [continuations([text])[0] for text in tiny.TEXTS]


@pytest.mark.parametrize(
    ("backbone", "options"),
    [("llama", {}), ("mistral", {"intermediate_size": 64, "num_key_value_heads": 2, "sliding_window": 4})],
)
def test_static_cache_and_assistants(backbone, options):
    model, batch = lively(backbone, **options), tiny.encode(TOKENIZER, tiny.TEXTS[:1])
    expected = model.generate(**batch, **SIX, use_cache=False).tolist()
    assert model.generate(**batch, **SIX).tolist() == expected
    assert model.generate(**batch, **SIX, cache_implementation="static").tolist() == expected
    assert model.generate(**batch, **SIX, assistant_model=lively("gpt2")).tolist() == expected


def test_an_assistant_applies_a_repetition_penalty_once(monkeypatch):
    model, batch = lively("llama"), tiny.encode(TOKENIZER, tiny.TEXTS[:1])
    expected = model.generate(**batch, **SIX, **PENALTY).tolist()
    assistant = lively("gpt2")
    build = assistant._get_logits_processor
    counts = set()

    def build_and_count(**options):
        processors = build(**options)
        counts.add(sum(isinstance(one, WithSpareScores) for one in processors))
        return processors

    monkeypatch.setattr(assistant, "_get_logits_processor", build_and_count)
    assert model.generate(**batch, **SIX, **PENALTY, assistant_model=assistant).tolist() == expected
    assert counts == {1}


@pytest.mark.many_cases
@pytest.mark.parametrize("backbone", ["llama", "gpt2", "roberta"])
@pytest.mark.parametrize("argument", ["cache", "past_key_values"])
def test_a_batch_resumes_from_its_cache(backbone, argument):
    model, batch = lively(backbone), tiny.encode(TOKENIZER)
    first = model.generate(**batch, **SIX, return_dict_in_generate=True)
    more = tiny.encode(TOKENIZER, [" a cat", " internationalization there", " sat"], add_special_tokens=False)
    ids = torch.cat([first.sequences, more["input_ids"]], 1)
    mask = torch.cat([batch["attention_mask"], torch.ones(3, 6, dtype=torch.int64), more["attention_mask"]], 1)
    resumed = model.generate(ids, attention_mask=mask, **{argument: first[cache_argument()]}, **SIX)
    assert resumed.tolist() == model.generate(ids, attention_mask=mask, use_cache=False, **SIX).tolist()


@pytest.mark.parametrize("argument", ["cache", "past_key_values"])
def test_a_hand_written_loop_gets_a_cache(argument):
    model, ids = lively("gpt2"), tiny.encode(TOKENIZER, "a hippopotamus sat")["input_ids"]
    step = model(ids[:, -1:], **{argument: model(ids[:, :-1])[cache_argument()]})
    torch.testing.assert_close(step.logits[:, -1], model(ids, use_cache=False).logits[:, -1], atol=1e-4, rtol=1e-4)


@pytest.fixture(scope="module", params=["softmax", "multi-label"])
def parrot(request):
    """A model that has learned two sentences by heart."""
    texts = ["the cat sat there[SEP]", "a cat is unforgettable[SEP]"]
    tokenizer = TOKENIZER.with_lexicon(build_lexicon(texts, 50, min_texts=1))
    model, batch = tiny.model("causal", "llama", tokenizer, lm_loss=request.param), tiny.encode(tokenizer, texts)
    tiny.train(model, {**batch, "labels": batch["input_ids"]}, steps=150, rate=1e-2)
    return model, tokenizer


def complete(model, tokenizer, prompt, /, **options):
    return tokenizer.decode(model.generate(**tiny.encode(tokenizer, prompt), max_new_tokens=5, **options)[0])


@pytest.mark.many_cases
def test_it_generates_what_it_learned_and_obeys_bad_words(parrot):
    assert complete(*parrot, "a cat") == "[CLS]a cat is unforgettable[SEP]"
    banned = parrot[1]([" unforgettable"], add_special_tokens=False)["input_ids"]
    assert "unforgettable" not in complete(*parrot, "a cat", bad_words_ids=banned)


def test_stop_strings_and_a_ban_on_repeats(parrot):
    assert complete(*parrot, "a cat", stop_strings=[" is"], tokenizer=parrot[1]) == "[CLS]a cat is"
    prompt = "a cat zebra a cat is a cat"
    assert not complete(*parrot, prompt, no_repeat_ngram_size=2).startswith(f"[CLS]{prompt} is")


def test_a_ban_on_repeats_tells_words_outside_the_lexicon_apart():
    batch = tiny.encode(TOKENIZER, ["a zebra sat a yak cat a zebra", "a zebra sat a yak cat a yak", "a yak cat a gnu"])
    options = {"max_new_tokens": 1, "output_scores": True, "return_dict_in_generate": True}
    scores = lively("llama").generate(**batch, **options, no_repeat_ngram_size=2).scores[0]
    is_banned = scores[:, TOKENIZER.convert_tokens_to_ids(["▁sat", "▁cat"])].isinf()
    assert is_banned.tolist() == [[True, False], [False, True], [False, False]]
    assert scores.shape[1] == TOKENIZER.vocab_size


def test_unused_ids_get_no_probability_also_after_a_reload(parrot, tmp_path):
    parrot[0].save_pretrained(tmp_path)
    logits = tiny.HEADS["causal"].from_pretrained(tmp_path)(**tiny.encode(parrot[1], "a zebra")).logits
    assert logits.softmax(-1)[0, -1, 5:1024].sum() < 0.02
    assert complete(*parrot, "a cat", bad_words_ids=[parrot[1].encode(" zebra")[1:]]) == complete(*parrot, "a cat")


def test_a_repetition_penalty_reaches_a_long_word_of_the_prompt(parrot):
    model, tokenizer = parrot
    batch, word = tiny.encode(tokenizer, "a unforgettable"), tokenizer.convert_tokens_to_ids("▁unforgettable")
    options = {"max_new_tokens": 1, "output_scores": True, "return_dict_in_generate": True}
    plain, penalised = (model.generate(**batch, **options, repetition_penalty=p).scores[0][0, word] for p in (1.0, 2.0))
    assert penalised < plain


def test_the_lexicon_can_be_swapped_after_training(parrot):
    model, tokenizer = copy.deepcopy(parrot[0]), parrot[1].with_lexicon([" zebra", " unforgettably", " is"])
    model.use_lexicon_of(tokenizer)
    assert complete(model, tokenizer, "a cat").startswith("[CLS]a cat is unforgettably")
    assert model.config.vocab_size == 1027


def test_word_scores_do_not_depend_on_how_many_states_are_scored():
    model, ids = lively("llama"), tiny.encode(TOKENIZER, " a cat" * 20)["input_ids"]
    torch.testing.assert_close(model(ids, logits_to_keep=1).logits, model(ids).logits[:, -1:], atol=1e-4, rtol=1e-4)


def test_chunked_prefill_is_refused():
    with pytest.raises(ValueError, match="prefill_chunk_size"):
        lively("llama").generate(**tiny.encode(TOKENIZER), **SIX, prefill_chunk_size=2)


def possible_reserved_ids(model, tokenizer, **options):
    first_step = {"max_new_tokens": 1, "output_scores": True, "return_dict_in_generate": True}
    scores = model.generate(**tiny.encode(tokenizer, "a"), **first_step, **options).scores[0][0]
    assert scores[1024:].isfinite().all()
    return scores[:1024].isfinite().nonzero().flatten().tolist()


@both_kinds
def test_an_untrained_model_generates_only_assigned_ids(kind, tmp_path):
    tokenizer = tiny.tokenizer(kind, **FOR_GENERATION, extra_special_tokens=["<tool>"])
    lively("llama", tokenizer).save_pretrained(tmp_path)
    model = tiny.HEADS["causal"].from_pretrained(tmp_path)
    assigned = tokenizer.convert_tokens_to_ids(["[PAD]", "[CLS]", "[SEP]", "[MASK]", "<tool>"])
    assert possible_reserved_ids(model, tokenizer) == assigned
    assert possible_reserved_ids(model, tokenizer, suppress_tokens=[tokenizer.pad_token_id]) == assigned[1:]
    model.generation_config = GenerationConfig(pad_token_id=tokenizer.pad_token_id)
    assert possible_reserved_ids(model, tokenizer) == assigned
    sampled = model.generate(**tiny.encode(tokenizer), max_new_tokens=20, do_sample=True, top_k=0)
    assert not any("[unused" in text for text in tokenizer.batch_decode(sampled))


@both_kinds
@pytest.mark.parametrize("with_labels", [True, False])
def test_a_token_added_later_can_be_generated_once_it_is_trained_on(kind, with_labels, tmp_path):
    tokenizer = tiny.tokenizer(kind, **FOR_GENERATION)
    model = lively("gpt2", tokenizer)
    tokenizer.add_tokens(["<x>"])
    added = tokenizer.convert_tokens_to_ids("<x>")
    assert added not in possible_reserved_ids(model, tokenizer)
    ids = tiny.encode(tokenizer, "a<x>")["input_ids"]
    model(ids, labels=ids if with_labels else None)
    model.save_pretrained(tmp_path)
    assert possible_reserved_ids(tiny.HEADS["causal"].from_pretrained(tmp_path), tokenizer)[-1] == added


def test_a_token_that_the_model_learned_unnoticed_is_generated_too():
    """As under torch.compile, where training cannot record the ids that it sees."""
    tokenizer = tiny.tokenizer(spelling="bytes", **FOR_GENERATION)
    model = tiny.model("causal", "gpt2", tokenizer)
    model.lm_head.bias.data[[5, 6]] = torch.tensor([12.0, 9.0])
    assert possible_reserved_ids(model, tokenizer) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("spelling", ["packed", "bytes"])
@pytest.mark.parametrize("option", [{"token_healing": True}, {"assistant_early_exit": 1}])
@pytest.mark.parametrize("is_saved_option", [False, True])
def test_token_healing_and_early_exit_are_refused(spelling, option, is_saved_option):
    tokenizer = tiny.tokenizer(spelling=spelling, **FOR_GENERATION)
    model = tiny.model("causal", "llama", tokenizer)
    [name] = option
    if is_saved_option:
        model.generation_config.update(**option)
        option = {}
    with pytest.raises(ValueError, match=f"cannot use {name}"):
        model.generate(**tiny.encode(tokenizer, "the ca"), tokenizer=tokenizer, max_new_tokens=2, **option)


@pytest.mark.parametrize("option", [{"assistant_tokenizer": TOKENIZER}, {"cache_implementation": "paged"}], ids=min)
def test_another_tokenizers_assistant_and_a_paged_cache_are_refused(option):
    with pytest.raises(ValueError, match=f"cannot use {min(option)}"):
        lively("llama").generate(**tiny.encode(TOKENIZER), **SIX, **option)


def test_a_canine_model_can_generate_every_code_point():
    tokenizer = tiny.tokenizer("hash-char", scheme="canine", **FOR_GENERATION)
    assert possible_reserved_ids(lively("gpt2", tokenizer), tokenizer) == list(range(256))


@pytest.mark.parametrize("options", [{}, {"num_beams": 2}])
def test_stop_strings_stop_a_character_model_without_listing_unicode(options, monkeypatch):
    tokenizer = TOKENIZERS["hash-char"]
    model = tiny.model("causal", "llama", tokenizer)
    batch = tiny.encode(tokenizer, "the cat sat on[SEP]")
    tiny.train(model, {**batch, "labels": batch["input_ids"]}, steps=40, rate=1e-2)
    monkeypatch.setattr(type(tokenizer), "get_vocab", lambda self: pytest.fail("This takes minutes."))
    stops = {"stop_strings": ["dog", "e ca"], "tokenizer": tokenizer}
    assert complete(model, tokenizer, "the", **stops, **options, length_penalty=0.0) == "[CLS]the ca"
    generate = pipeline("text-generation", model, tokenizer=tokenizer)
    assert generate("the", **stops, max_new_tokens=9, do_sample=False) == [{"generated_text": "the ca"}]
    with pytest.raises(ValueError, match="could not locate a tokenizer"):
        complete(model, tokenizer, "the", stop_strings="cat")


@pytest.mark.parametrize("strings", [" cat", ["t s"], ["a", "saw"], ["ca", "sat there a"], ["t"]])
def test_stop_strings_match_where_the_stock_criterion_does(strings):
    tokenizer = tiny.tokenizer()
    words = tokenizer.convert_tokens_to_ids(["▁cat", "▁sat", "▁saw", "▁there", "▁a"])
    rows = torch.cartesian_prod(*[torch.tensor(words)] * 4)
    expected = StopStringCriteria(tokenizer, strings)(rows, None)
    assert 0 < expected.sum() < len(rows)
    assert torch.equal(StopStrings(tokenizer, strings)(rows, None), expected)


def test_a_stop_string_may_begin_in_a_word_outside_the_lexicon():
    rows = tiny.encode(TOKENIZER, ["a hippopotamus sat", "a cat sat"])["input_ids"]
    assert StopStrings(TOKENIZER, "potamus s")(rows, None).tolist() == [True, False]
    with pytest.raises(ValueError, match="no empty one"):
        StopStrings(TOKENIZER, ["a", ""])
