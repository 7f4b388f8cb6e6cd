import copy

import pytest
import torch
from hypothesis import given
from transformers import CanineConfig, CanineTokenizer
from transformers.models.canine.modeling_canine import CanineEmbeddings

from hf_tokplug import HashCharEmbedding, HashCharTokenizer, TrigramEmbedding, TrigramTokenizer
from hf_tokplug.models.embeddings.row_sums import RowSums
from tests import strategies, suite


def ids_of(tokenizer, text):
    return tokenizer(text, add_special_tokens=False, return_tensors="pt")["input_ids"][0]


@given(strategies.texts)
def test_a_character_is_its_slices_end_to_end(text):
    tokenizer = HashCharTokenizer(num_buckets=50, num_hashes=3)
    embedding = HashCharEmbedding.for_tokenizer(tokenizer, 6)
    expected = embedding.weight[torch.arange(3), torch.tensor(tokenizer.buckets(text))].flatten(1)
    assert torch.equal(embedding(ids_of(tokenizer, text)), expected)


@given(strategies.texts)
@pytest.mark.parametrize("name", ["trigram", "trigram-lexicon"])
def test_a_word_is_the_sum_of_its_fingerprints_rows(name, text):
    tokenizer = suite.shared(name)
    embedding = TrigramEmbedding.for_tokenizer(tokenizer, 4)
    torch.nn.init.normal_(embedding.space)
    encoding, words = tokenizer(text, add_special_tokens=False), tokenizer.words(text)
    for vector, word in zip(embedding(ids_of(tokenizer, text)), encoding.word_ids(), strict=True):
        after_space = encoding.tokens()[encoding.word_to_tokens(word).start].startswith("▁")
        expected = embedding.weight[list(tokenizer.fingerprint(words[word]))].sum(0) + after_space * embedding.space
        assert torch.allclose(vector, expected, atol=1e-5)


@pytest.mark.parametrize(("scaling", "expected"), [("sum", 4), ("sqrt", 2), ("mean", 1)])
def test_scaling(scaling, expected):
    tokenizer = TrigramTokenizer(scheme="polynomial")
    embedding = TrigramEmbedding.for_tokenizer(tokenizer, 1, scaling=scaling)
    torch.nn.init.ones_(embedding.weight)
    assert embedding(ids_of(tokenizer, "cats")).item() == expected


def plain_vectors(embedding, tokenizer, text):
    """One word at a time, with torch's own gradients."""
    encoding = tokenizer(text, add_special_tokens=False)
    words = tokenizer.words(text)
    power = {"sum": 0, "sqrt": 0.5, "mean": 1}[embedding.scaling]
    for word in encoding.word_ids():
        rows = list(tokenizer.fingerprint(words[word]))
        after_space = encoding.tokens()[encoding.word_to_tokens(word).start].startswith("▁")
        yield embedding.weight[rows].sum(0) / len(rows) ** power + after_space * embedding.space


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """A large result is allocated in another way."""
    if request.param == "large":
        monkeypatch.setattr("hf_tokplug.models.embeddings.row_sums._FRESH_PAGES_FROM", 1)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("scaling", ["sum", "sqrt", "mean"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float16, 0.02), (torch.bfloat16, 0.1)])
def test_vectors_and_gradients_are_those_of_plain_indexing(scaling, dtype, tolerance):
    torch.manual_seed(0)
    tokenizer = TrigramTokenizer(num_buckets=97, lexicon=[" cat"])
    text = "the cat, the cat and the internationalization of internationalization in 東京"
    plain = TrigramEmbedding.for_tokenizer(tokenizer, 5, scaling=scaling)
    torch.nn.init.normal_(plain.space)
    fast = copy.deepcopy(plain).to(dtype)
    expected = torch.stack(list(plain_vectors(plain, tokenizer, text)))
    found = fast(ids_of(tokenizer, text))
    gradient = torch.randn_like(expected)
    expected.backward(gradient)
    found.backward(gradient.to(dtype))
    for ours, theirs in [(found, expected), (fast.weight.grad, plain.weight.grad), (fast.space.grad, plain.space.grad)]:
        assert ours.dtype == dtype
        torch.testing.assert_close(ours.float(), theirs, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("weights", [None, torch.tensor([0.5, -2.0, 3.0, 1.0, 7.0])])
def test_row_sums_have_the_right_first_and_second_derivatives(weights):
    sums = RowSums(torch.tensor([3, 0, 3, 3, 1]), torch.tensor([2, 0, 3]), weights)
    matrix = torch.arange(10.0, dtype=torch.float64).view(5, 2).requires_grad_()
    assert torch.autograd.gradcheck(sums.of, matrix)
    assert torch.autograd.gradgradcheck(sums.of, matrix)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (2, 1, 3)])
def test_ids_of_any_shape_are_embedded_and_the_result_can_be_changed_in_place(shape):
    embedding = TrigramEmbedding(4)
    ids = torch.full(shape, 7)
    vectors = embedding(ids)
    assert vectors.shape == (*shape, 4)
    vectors *= 2
    vectors.sum().backward()
    assert embedding.weight.grad.max() == 2 * ids.numel()


def test_the_path_for_other_devices_gives_the_same_without_torch_unique(monkeypatch):
    """The inverse of `torch.unique` has been wrong for large int64 on Apple's MPS."""
    tokenizer = suite.shared("trigram-lexicon")
    embedding = TrigramEmbedding.for_tokenizer(tokenizer, 4, scaling="sqrt")
    ids = tokenizer(["the cat and the cat", "internationalization 東京"], padding=True, return_tensors="pt")[
        "input_ids"
    ]

    def vectors_and_gradients():
        vectors = embedding(ids)
        return vectors, *torch.autograd.grad(vectors.square().sum(), list(embedding.parameters()))

    expected = vectors_and_gradients()
    with monkeypatch.context() as patch, torch.profiler.profile() as profile:
        patch.setattr(torch.Tensor, "is_cpu", False)
        found = vectors_and_gradients()
    operations = {event.name for event in profile.events()}
    assert "aten::embedding_dense_backward" in operations
    assert not [name for name in operations if "unique" in name]
    torch.testing.assert_close(found, expected)


def test_every_reserved_id_has_its_own_vector():
    for embedding in (TrigramEmbedding(8), HashCharEmbedding(8)):
        assert len(embedding(torch.arange(1024)).unique(dim=0)) == 1024


def test_a_continuation_with_nothing_to_continue_is_a_word():
    tokenizer, embedding = TrigramTokenizer(), TrigramEmbedding(8)
    tail, alone = tokenizer.convert_tokens_to_ids(["##en", "en"])
    assert torch.equal(
        embedding(torch.tensor([[alone, alone], [tail, 4], [4, tail]]))[[1, 2], [0, 1]],
        embedding(torch.tensor([alone, alone])),
    )


def test_canine_weights_give_canines_vectors():
    stock = CanineEmbeddings(CanineConfig(hidden_size=64))
    ours = HashCharEmbedding.for_tokenizer(HashCharTokenizer(scheme="canine"), 64)
    ours.weight.data = torch.stack([getattr(stock, f"HashBucketCodepointEmbedder_{n}").weight for n in range(8)])
    ids = CanineTokenizer()(["Oslo 世界 👩", "a"], padding=True, return_tensors="pt")["input_ids"]
    assert torch.equal(ours(ids), stock._embed_hash_buckets(ids, 64, 8, 16384))


@pytest.mark.parametrize(
    ("num_buckets", "values"), [(256, 196_608), (16384, 12_582_912), (262_144, 201_326_592), (1_114_112, 855_638_016)]
)
def test_embedding_parameters_at_width_768(num_buckets, values):
    with torch.device("meta"):
        assert HashCharEmbedding(768, num_buckets=num_buckets).weight.numel() == values


@pytest.mark.parametrize("kind", [TrigramEmbedding, HashCharEmbedding])
def test_bad_ids_are_refused(kind):
    for ids in (torch.tensor([5.0]), torch.tensor([5], dtype=torch.int32), [5]):
        with pytest.raises(TypeError, match=r"must be a tensor of torch\.int64"):
            kind(8)(ids)
    for index in (-100, 2_000_000, 2**62):
        with pytest.raises(ValueError, match=f"cannot read the id {index}"):
            kind(8)(torch.tensor([5, index]))


def test_bad_settings_are_refused():
    with pytest.raises(ValueError, match="width of 12 does not divide into num_hashes=8"):
        HashCharEmbedding(12)
    with pytest.raises(TypeError, match="TrigramEmbedding cannot read the ids of a HashCharTokenizer"):
        TrigramEmbedding.for_tokenizer(HashCharTokenizer(), 8)
