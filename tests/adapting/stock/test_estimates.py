import copy

import torch

from hf_tokplug.adapting.progress import Progress
from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.rows import estimates
from hf_tokplug.adapting.stock.source import Source
from tests.adapting.stock.sources import source


def test_the_rule_by_which_a_models_rows_follow_from_their_pieces_is_found(monkeypatch):
    """Here a token's input row is its last piece's, and its output row is the opposite of that piece's."""
    model, tokenizer = copy.deepcopy(source("llama"))
    wrapped = Source(model, tokenizer, None)
    inputs, outputs = wrapped.teacher.get_input_embeddings().weight, wrapped.teacher.get_output_embeddings().weight
    generator = torch.Generator().manual_seed(0)
    pairs = list(map(tuple, torch.randint(3, 200, [450, 2], generator=generator).tolist()))
    examples = dict(zip(range(200, 600), pairs, strict=False))
    for index, (_, last) in examples.items():
        inputs[index], outputs[index] = inputs[last], -outputs[last]
    monkeypatch.setattr(estimates, "_split_own_tokens", lambda _: examples)

    unseen = pairs[400:]
    found = estimates.estimate_rows(wrapped, VocabularyChange(None, unseen, 50, range(50)), Progress(False))
    lasts = [last for _, last in unseen]
    assert torch.cosine_similarity(found.input_rows, inputs[lasts]).mean() > 0.9
    assert torch.cosine_similarity(found.output_rows, -outputs[lasts]).mean() > 0.8


def test_the_halves_of_an_example_spell_its_token():
    vocabulary = Source(*source("gpt2"), None).vocabulary
    token_of = vocabulary.tokenizer.id_to_token
    examples = estimates._split_own_tokens(vocabulary)
    assert len(examples) > 100
    assert all(token_of(left) + token_of(right) == token_of(index) for index, (left, right) in examples.items())
