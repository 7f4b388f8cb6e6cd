"""`spelling="bytes"`: the same words and buckets as packed ids, in ids below `len(tokenizer)`."""

from itertools import product

import pytest
import regex
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from hf_tokplug import HashCharEmbedding, HashCharTokenizer, TrigramEmbedding, TrigramTokenizer, collisions, compare
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.hashed.ids.byte_ids import starts_word
from hf_tokplug.hf.base import engine_of, recognized_by
from tests import strategies, suite
from tests.engines.hashed import twins

trigrams = TrigramTokenizer(spelling="bytes", lexicon=suite.LEXICON)
characters = HashCharTokenizer(spelling="bytes")
packed = TrigramTokenizer()
# What a model may write: mostly bytes that make up characters, or fail to.
BYTES = [0x20, 0x0A, 0x41, 0x80, 0xA9, 0xBF, 0xC0, 0xC3, 0xE2, 0xED, 0xF0, 0xF4, 0xF8, 0xFF]
written_ids = st.lists(st.sampled_from([3, *(first + byte for first in (1024, 1024, 1280) for byte in BYTES)]))


def texts_without_mark_after(spaces):
    """Bytes cannot tell whether a space before a stray combining mark is part of the word, as the manual says."""
    stray_mark = regex.compile(spaces + r"[\p{GCB=Extend}\p{GCB=SpacingMark}\u200d]")
    return strategies.texts.filter(lambda text: not stray_mark.search(text))


@given(texts_without_mark_after(r" \s"))
@example("a \u0301b \n  c")
def test_the_ids_are_the_bytes_of_the_packed_words(text):
    words = engine_of(packed).words(TextBatch.of([text]), recognized_by(packed), with_space=True)
    assert suite.plain_ids(trigrams, text) == twins.spell_in_bytes(words, suite.LEXICON)
    assert suite.plain_ids(characters, text) == twins.spell_in_bytes(text)
    assert trigrams.words(text) == packed.words(text)


def test_a_large_lexicon_finds_its_words_and_no_others():
    # Many are prefixes of others, and so many words share slots of the table.
    words = [" " + "".join(letters) for length in range(1, 7) for letters in product("abé", repeat=length)]
    lexicon = words[::2]
    tokenizer = TrigramTokenizer(spelling="bytes", lexicon=lexicon)
    assert suite.plain_ids(tokenizer, "".join(words)) == twins.spell_in_bytes(words, lexicon)


def test_a_large_lexicon_finds_packed_words_of_one_id_and_of_several():
    words = [" " + "a" * stem + "".join(end) for stem in (0, 5, 13) for end in product("bcé", repeat=4)]
    words += [" " + "a" * length for length in range(1, 30)]  # the ids of one start those of another
    small_ids = {word: [1024 + index] for index, word in enumerate(words[::2])}
    expected = [index for word in words for index in small_ids.get(word) or suite.plain_ids(packed, word)]
    assert suite.plain_ids(TrigramTokenizer(lexicon=list(small_ids)), "".join(words)) == expected


def test_the_vocabulary_lists_every_id():
    assert (len(characters), len(trigrams)) == (1536, 1536 + len(suite.LEXICON))
    for tokenizer in (characters, trigrams, suite.shared("trigram-bytes")):
        vocabulary = tokenizer.get_vocab()
        assert tokenizer.convert_tokens_to_ids(list(vocabulary)) == list(range(len(tokenizer)))
        with pytest.raises(ValueError, match="not an id of this tokenizer"):
            tokenizer.decode([len(tokenizer)])


@pytest.mark.parametrize("pre_tokenizer", ["unicode", "whitespace", "punctuation", "spacy:en"])
def test_a_word_has_the_same_vector_in_both_spellings(pre_tokenizer):
    tokenizers = [
        TrigramTokenizer(pre_tokenizer=pre_tokenizer, spelling=spelling, lexicon=suite.LEXICON, max_word_length=20)
        for spelling in ("packed", "bytes")
    ]
    check_same_vectors(
        tokenizers, TrigramEmbedding, texts_without_mark_after(r" \s" if pre_tokenizer == "unicode" else " ")
    )


def test_a_character_has_the_same_vector_in_both_spellings():
    check_same_vectors([HashCharTokenizer(), characters], HashCharEmbedding, strategies.texts)


def check_same_vectors(tokenizers, embedding_class, texts):
    embeddings = [embedding_class.for_tokenizer(tokenizer, 8) for tokenizer in tokenizers]
    for weight in embeddings[0].parameters():
        torch.nn.init.normal_(weight)
    embeddings[1].load_state_dict(embeddings[0].state_dict())

    @given(texts)
    def check(text):
        found = []
        for tokenizer, embedding in zip(tokenizers, embeddings, strict=True):
            ids = tokenizer(text, return_tensors="np")["input_ids"][0]
            engine = engine_of(tokenizer)
            vectors = embedding(torch.from_numpy(ids))[engine.starts_position(ids)]
            found.append((vectors, torch.from_numpy(engine.buckets(ids)[0])))
        torch.testing.assert_close(*found)

    check()


@given(written_ids)
def test_any_bytes_decode_as_python_reads_them(ids):
    expected = b"".join(b"[SEP]" if index == 3 else bytes([index % 256]) for index in ids).decode(errors="replace")
    assert trigrams.decode(ids) == characters.decode(ids) == expected


def test_any_bytes_hash_alike_in_torch_and_in_the_compiled_loops():
    reader = TrigramEmbedding.for_tokenizer(trigrams, 4)._reader
    table = HashCharEmbedding.for_tokenizer(characters, 8)

    @given(written_ids)
    def check(ids):
        ids = torch.tensor([2, *ids])
        starts = starts_word(ids)
        assert twins.bags_in_torch(reader, ids, starts) == twins.as_lists(reader.read(ids, starts))
        buckets = torch.from_numpy(engine_of(characters).buckets(ids.numpy())[0]).view(-1, 8)
        torch.testing.assert_close(table(ids)[starts], table.weight[torch.arange(8), buckets, 0])

    check()


def test_offsets_are_those_of_each_bytes_character():
    encoding = trigrams("é the ab", add_special_tokens=False, return_offsets_mapping=True)
    assert encoding.tokens() == ["<0xC3>@@", "<0xA9></w>", "▁the", " @@", "a@@", "b</w>"]
    assert encoding["offset_mapping"] == [(0, 1), (0, 1), (2, 5), (6, 6), (6, 7), (7, 8)]
    assert encoding.word_ids() == [0, 0, 1, 2, 2, 2]
    assert trigrams.convert_tokens_to_string(encoding.tokens()) == "é the ab"
    encoding = characters("é a", add_special_tokens=False, return_offsets_mapping=True)
    assert (encoding["offset_mapping"], encoding.word_ids()) == ([(0, 1), (0, 1), (2, 2), (2, 3)], [0, 0, None, 1])
    assert characters.convert_tokens_to_string(encoding.tokens()) == "é a"


@pytest.mark.parametrize("kind", ["trigram", "hash-char"])
def test_a_comparison_finds_the_same_positions_and_collisions(kind):
    specs = [f"{kind}:num_buckets=16", f"{kind}:num_buckets=16,spelling=bytes"]
    texts = [*suite.CORPUS, "é[MASK]"]
    of_packed, of_bytes = compare(specs, texts).rows
    differing = {name for name in of_packed if of_packed[name] != of_bytes[name]}
    assert {name for name in differing if "second" not in name} == {"tokenizer", "ids"}
    of_packed, of_bytes = (collisions(spec, texts) for spec in specs)
    assert (of_packed.counts, of_packed.groups) == (of_bytes.counts, of_bytes.groups)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="spelling must be one of"):
        TrigramTokenizer(spelling="utf-8")
    with pytest.raises(ValueError, match="keeps the ids of CANINE"):
        HashCharTokenizer(scheme="canine", spelling="bytes")
    with pytest.raises(ValueError, match="token string of a byte"):
        TrigramTokenizer(spelling="bytes").add_tokens(["a@@"])
