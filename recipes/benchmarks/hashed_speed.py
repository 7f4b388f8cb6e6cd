"""How fast the hashed tokenizers are, each figure as a ratio to a peer in the same run. Needs the dev extra.

    python recipes/benchmarks/hashed_speed.py CORPUS... [--repeats N] [--only "trigram ids"]

A batch is 256 passages of 500 characters from the corpus, padded. Peers keep their default threads. Peak memory is
what Python and NumPy allocate during one call of ours.
"""

import copy
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple

import gigatoken
import spacy
import tiktoken
import torch
import typer
from sklearn.feature_extraction.text import HashingVectorizer
from tiktoken_ext.openai_public import r50k_pat_str
from transformers import AutoTokenizer, CanineTokenizer, logging
from transformers import PreTrainedTokenizerBase as Tokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode

from hf_tokplug import (
    HashCharTokenizer,
    SubwordTokenizer,
    TrigramEmbedding,
    TrigramTokenizer,
    build_lexicon,
    read_corpus,
)
from timer import measure_peak_bytes, race

PASSAGES = 256
PASSAGE_LENGTH = 500
SENTENCE_LENGTH = 60
LEXICON_SIZE = 2000
Work = Callable[[], Any]


class Contest(NamedTuple):
    work: str
    peer_name: str
    ours: Work
    peer: Work
    prepare: Work = lambda: None  # runs before each round, off the clock


def contests(batch: list[str], other_text: list[str]) -> Iterator[Contest]:
    """`other_text` is the rest of the corpus."""
    bert = AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    roberta = AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
    yield from batch_contests(batch, bert)
    yield from byte_contests(batch, other_text, bert)
    yield from contests_with_other_libraries(batch, other_text, roberta)
    yield from sentence_contests([passage[:SENTENCE_LENGTH] for passage in batch], bert)
    yield from decoding_contests(batch, bert)
    yield from spacy_contests(batch, bert)
    yield from embedding_contests(batch, bert)


def encoding(tokenizer: Tokenizer, batch: list[str], tensors: str | None = "np") -> Work:
    return partial(tokenizer, batch, padding=True, return_tensors=tensors)


def batch_contests(batch: list[str], bert: Tokenizer) -> Iterator[Contest]:
    for work, ours, peer_name, peer in [
        ("hashed characters", HashCharTokenizer(), "CanineTokenizer", CanineTokenizer()),
        ("trigram ids", TrigramTokenizer(), "Rust BERT", bert),
    ]:
        yield Contest(f"{work}, arrays", peer_name, encoding(ours, batch), encoding(peer, batch))
        yield Contest(f"{work}, lists", peer_name, encoding(ours, batch, None), encoding(peer, batch, None))


def byte_contests(batch: list[str], other_text: list[str], bert: Tokenizer) -> Iterator[Contest]:
    trigrams = TrigramTokenizer(spelling="bytes")
    lexicon = build_lexicon([*batch, *other_text], LEXICON_SIZE, min_texts=1)
    for work, ours in [
        ("hashed characters in bytes", HashCharTokenizer(spelling="bytes")),
        ("trigram ids in bytes", trigrams),
        ("trigram ids in bytes with a lexicon", trigrams.with_lexicon(lexicon)),
    ]:
        yield Contest(f"{work}, arrays", "Rust BERT", encoding(ours, batch), encoding(bert, batch))


def contests_with_other_libraries(batch: list[str], other_text: list[str], roberta: Tokenizer) -> Iterator[Contest]:
    trigrams = TrigramTokenizer()
    ours = encoding(trigrams, batch)
    tiktoken_peer = partial(tiktoken_like(roberta).encode_ordinary_batch, batch)
    yield Contest("trigram ids, arrays", "tiktoken GPT-2", ours, tiktoken_peer)

    # gigatoken remembers the words that it has read, so each round gets a new one.
    state = SimpleNamespace()

    def start_after(texts: list[str]) -> None:
        state.gigatoken = gigatoken.Tokenizer(roberta)
        state.gigatoken.encode_batch(texts, parallel=False)

    def peer() -> object:
        return state.gigatoken.encode_batch(batch, parallel=False)

    yield Contest("trigram ids, arrays", "gigatoken, one thread, new", ours, peer, partial(start_after, ["a"]))
    warmed = "gigatoken, one thread, after the rest of the corpus"
    yield Contest("trigram ids, arrays", warmed, ours, peer, partial(start_after, other_text))

    hashing = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), n_features=8192, norm=None, binary=True)
    bags = partial(trigrams.bucket_bags, batch)
    yield Contest("trigram bucket bags", "HashingVectorizer", bags, partial(hashing.transform, batch))


def sentence_contests(sentences: list[str], bert: Tokenizer) -> Iterator[Contest]:
    def one_by_one(tokenizer: Tokenizer, **options: object) -> Work:
        return lambda: [tokenizer(sentence, **options) for sentence in sentences]

    options = {"truncation": True, "max_length": 512, "return_tensors": "np"}
    for name, ours in (("characters", HashCharTokenizer()), ("trigrams", TrigramTokenizer())):
        work = f"one sentence a call, {name}"
        yield Contest(work, "Rust BERT", one_by_one(ours), one_by_one(bert))
        yield Contest(f"{work}, with options", "Rust BERT", one_by_one(ours, **options), one_by_one(bert, **options))


def decoding_contests(batch: list[str], bert: Tokenizer) -> Iterator[Contest]:
    def decoding(tokenizer: Tokenizer) -> Work:
        ids = encoding(tokenizer, batch)()["input_ids"]
        return partial(tokenizer.batch_decode, ids, skip_special_tokens=True)

    for name, ours in (("characters", HashCharTokenizer()), ("trigrams", TrigramTokenizer())):
        yield Contest(f"batch decoding, {name}", "Rust BERT", decoding(ours), decoding(bert))


def spacy_contests(batch: list[str], bert: Tokenizer) -> Iterator[Contest]:
    unused = SubwordTokenizer.wrap(bert, "spacy:en")
    state = SimpleNamespace()

    def start_cold() -> None:
        state.spacy = spacy.blank("en").tokenizer
        state.ours = copy.deepcopy(unused)
        state.ours("a")  # compiles the rules, as spacy.blank has

    def peer() -> object:
        words = [[token.text for token in state.spacy(text)] for text in batch]
        return bert(words, is_split_into_words=True, padding=True, return_tensors="np")

    def ours() -> object:
        return state.ours(batch, padding=True, return_tensors="np")

    yield Contest("BERT behind spaCy, cold", "spaCy, then split words", ours, peer, start_cold)
    yield Contest("BERT behind spaCy, warm", "spaCy, then split words", ours, peer, lambda: (ours(), peer()))


def embedding_contests(batch: list[str], bert: Tokenizer) -> Iterator[Contest]:
    for size in (32, PASSAGES):
        our_ids = encoding(TrigramTokenizer(), batch[:size], "pt")()["input_ids"]
        their_ids = encoding(bert, batch[:size], "pt")()["input_ids"]
        ours = backward_pass(TrigramEmbedding(768), our_ids)
        peer = backward_pass(torch.nn.Embedding(30522, 768), their_ids)
        yield Contest(f"TrigramEmbedding(768), forward and backward, {size} passages", "nn.Embedding", ours, peer)


def tiktoken_like(roberta: Tokenizer) -> tiktoken.Encoding:
    """tiktoken with GPT-2's merges, which RoBERTa shares, so that nothing is fetched from elsewhere."""
    byte_of = {symbol: byte for byte, symbol in bytes_to_unicode().items()}
    merges = json.loads(roberta.backend_tokenizer.to_str())["model"]["merges"]
    tokens = [*byte_of, *map("".join, merges)]
    ranks = {bytes(map(byte_of.__getitem__, token)): rank for rank, token in enumerate(tokens)}
    return tiktoken.Encoding("gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={})


def backward_pass(embedding: torch.nn.Module, ids: torch.Tensor) -> Work:
    gradient = torch.ones(*ids.shape, embedding.embedding_dim)
    return lambda: torch.autograd.grad(embedding(ids), list(embedding.parameters()), gradient)


def run(contest: Contest, repeats: int) -> str:
    """Time both sides, and return a row of the table."""
    ours, peer = (seconds.elapsed for seconds in race([contest.ours, contest.peer], repeats, contest.prepare))
    contest.prepare()
    peak = measure_peak_bytes(contest.ours)
    return f"| {contest.work} | {contest.peer_name} | {ours * 1e3:.1f} | {peer / ours:.2f} | {peak / 1e6:.1f} |"


def main(corpora: Annotated[list[Path], typer.Argument(exists=True)], repeats: int = 9, only: str = "") -> None:
    logging.set_verbosity_error()  # passages may be longer than BERT takes
    for corpus in corpora:
        text = "\n".join(read_corpus(corpus).texts())
        text *= 1 + PASSAGES * PASSAGE_LENGTH // len(text)
        starts = range(0, len(text) - PASSAGE_LENGTH + 1, len(text) // PASSAGES)  # from all over the corpus
        batch = [text[start : start + PASSAGE_LENGTH] for start in starts][:PASSAGES]
        other_text = [text[start + PASSAGE_LENGTH : start + starts.step] for start in starts]
        print(f"\n{corpus.name}\n\n| Work | Peer | ms | Times as fast | Peak MB |\n|---|---|--:|--:|--:|")
        for contest in contests(batch, other_text):
            if only in contest.work:
                print(run(contest, repeats), flush=True)
    [building] = race([TrigramTokenizer], repeats)
    print(f"\nBuilding a TrigramTokenizer takes {building.elapsed * 1e3:.1f} ms.")


if __name__ == "__main__":
    typer.run(main)
