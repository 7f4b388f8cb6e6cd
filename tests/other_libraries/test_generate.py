"""`generate`, with each option that changes how it feeds the model or reads the ids."""

import functools

import pytest
import torch
import transformers

from tests.other_libraries import parts

pytestmark = pytest.mark.slow  # the models are trained first

PROMPTS = ["the hippopotamus", "the żubr went to", "the"]
LENGTH = {"min_new_tokens": 24, "max_new_tokens": 24}
OPTIONS = {
    "greedy": {},
    "sampling": {"do_sample": True, "temperature": 2.0, "top_k": 0, "num_return_sequences": 2},
    "beams": {"num_beams": 3},
    "penalty": {"repetition_penalty": 3.0, "no_repeat_ngram_size": 3},
    "prompt-penalty": {"encoder_repetition_penalty": 3.0, "encoder_no_repeat_ngram_size": 3},
}


@functools.cache
def trained(kind, backbone="llama", steps=60):
    return parts.language_model(kind, backbone, steps, padding_side="left")


def generate(kind, prompts=PROMPTS, backbone="llama", steps=60, **options):
    """The new ids."""
    model, tokenizer = trained(kind, backbone, steps)
    batch = tokenizer(prompts, padding=True, return_tensors="pt", return_token_type_ids=False)
    torch.manual_seed(0)
    return model.generate(**batch, **LENGTH | options)[:, batch["input_ids"].shape[1] :].tolist()


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
@pytest.mark.parametrize("backbone", ["llama", "gpt2"])
def test_cached_equals_uncached(kind, backbone, options):
    cached = generate(kind, backbone=backbone, **options)
    assert cached == generate(kind, backbone=backbone, use_cache=False, **options)
    if options and "num_beams" not in options:  # the best beam may be the greedy text; the next test checks beams
        assert cached != generate(kind, backbone=backbone)


def test_beams_differ_and_have_the_scores_of_a_plain_forward_pass(kind):
    """A cache that did not follow the reordering of the beams would give other scores."""
    model, tokenizer = trained(kind)
    prompt = tokenizer("the", return_tensors="pt", return_token_type_ids=False)
    beams = {"num_beams": 3, "num_return_sequences": 3, "length_penalty": 0.0}
    found = model.generate(**prompt, **LENGTH, **beams, output_scores=True, return_dict_in_generate=True)
    assert len(found.sequences.unique(dim=0)) == 3

    new = LENGTH["max_new_tokens"]
    log_probabilities = model(found.sequences[:, :-1], use_cache=False).logits[:, -new:].log_softmax(-1)
    expected = log_probabilities.gather(-1, found.sequences[:, -new:, None]).sum((1, 2))
    torch.testing.assert_close(found.sequences_scores, expected, atol=1e-3, rtol=1e-4)


def test_a_left_padded_batch_equals_its_rows(kind):
    assert generate(kind) == [generate(kind, [prompt])[0] for prompt in PROMPTS]


@pytest.mark.parametrize("size", [1, 4])
def test_prefill_chunks_change_nothing(kind, size):
    assert generate(kind, prefill_chunk_size=size) == generate(kind)


def test_prompt_lookup_and_an_assistant_change_nothing(kind):
    prompt = ["the fox went to Copenhagen today. the owl went to Co"]
    expected = generate(kind, prompt)
    assert generate(kind, prompt, prompt_lookup_num_tokens=5) == expected
    assert generate(kind, prompt, assistant_model=trained(kind, "gpt2", 20)[0]) == expected


def test_a_prompt_may_come_as_vectors(kind):
    model, tokenizer = trained(kind)
    batch = tokenizer(PROMPTS, padding=True, return_tensors="pt")
    vectors = model.get_input_embeddings()(batch["input_ids"])
    ids = model.generate(inputs_embeds=vectors, attention_mask=batch["attention_mask"], **LENGTH)
    assert ids.tolist() == generate(kind)


def test_streaming_gives_the_whole_text(kind):
    _, tokenizer = trained(kind)
    streamer = transformers.TextIteratorStreamer(tokenizer, skip_prompt=True)
    [ids] = generate(kind, ["the"], streamer=streamer)
    assert "".join(streamer) == tokenizer.decode(ids)
    assert " went to " in tokenizer.decode(ids)


def test_a_stop_string_may_span_words_and_end_inside_one(kind):
    _, tokenizer = trained(kind)
    script = tokenizer.encode("the owl went to Kraków today.")
    options = {"prefix_allowed_tokens_fn": lambda _, ids: [script[len(ids)]], "min_new_tokens": 0}
    [ids] = generate(kind, ["the owl went"], stop_strings=["to Krakó"], tokenizer=tokenizer, **options)
    assert tokenizer.decode(ids) in (" to Krakó", " to Kraków")  # a token may go on beyond the string


def test_a_bad_phrase_is_never_written(kind):
    _, tokenizer = trained(kind)
    phrase = tokenizer.encode(" went to", add_special_tokens=False)
    assert " went to" in tokenizer.decode(generate(kind, ["the cat"])[0])
    text = tokenizer.decode(generate(kind, ["the cat"], bad_words_ids=[phrase])[0])
    assert text.startswith(" went")
    assert " went to " not in text


def test_an_untrained_model_writes_no_unassigned_id(kind):
    _, tokenizer = trained(kind, steps=0)
    rows = generate(kind, steps=0, do_sample=True, top_k=0, num_return_sequences=8)
    tokens = tokenizer.convert_ids_to_tokens([index for row in rows for index in row])
    assert not [token for token in tokens if token is None or token.startswith("[unused")]


@pytest.mark.parametrize(
    "options",
    [
        {"prefill_chunk_size": 2},
        {"prompt_lookup_num_tokens": 2},
        {"encoder_repetition_penalty": 2.0},
        {"bad_words_ids": [[2**61 + 97, 1030]]},
        {"sequence_bias": [[[2**61 + 97], 1.0]]},
    ],
)
def test_packed_ids_are_refused_with_the_remedy(options):
    with pytest.raises(ValueError, match='spelling="bytes"'):
        generate("packed", ["an unheard word"], steps=0, **options)
