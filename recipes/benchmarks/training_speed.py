"""Time `train_tokenizer` against the bare libraries, and compare the two ways to score WordPiece merges.

python recipes/benchmarks/training_speed.py FILE [--vocab-size N] [--repeats N] [--algorithm NAME]...
"""

import io
from functools import partial
from pathlib import Path
from typing import Annotated

import sentencepiece
import typer
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from hf_tokplug import read_corpus, train_tokenizer
from timer import measure, race

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
ALGORITHMS = ["bpe", "byte-bpe", "wordpiece", "unigram", "sentencepiece-bpe", "sentencepiece-unigram", "word"]

train = partial(train_tokenizer, exact_size=False, progress=False)


def bare_library(algorithm: str, texts: list[str], vocab_size: int) -> None:
    """What one would write without hf_tokplug."""
    if algorithm.startswith("sentencepiece"):
        options = {"model_type": algorithm.partition("-")[2], "vocab_size": vocab_size, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(texts), model_writer=io.BytesIO(), **options)
        return
    model, splitter, trainer = {
        "bpe": (models.BPE, pre_tokenizers.Whitespace, partial(trainers.BpeTrainer, end_of_word_suffix="</w>")),
        "byte-bpe": (models.BPE, pre_tokenizers.ByteLevel, trainers.BpeTrainer),
        "wordpiece": (models.WordPiece, pre_tokenizers.Whitespace, trainers.WordPieceTrainer),
        "unigram": (models.Unigram, pre_tokenizers.Metaspace, trainers.UnigramTrainer),
        "word": (models.WordLevel, pre_tokenizers.Whitespace, trainers.WordLevelTrainer),
    }[algorithm]
    tokenizer = Tokenizer(model())
    tokenizer.pre_tokenizer = splitter()
    tokenizer.train_from_iterator(texts, trainer(vocab_size=vocab_size, special_tokens=SPECIAL, show_progress=False))


def speed_cells(algorithm: str, texts: list[str], vocab_size: int, repeats: int, score: str = "frequency") -> str:
    train_on = partial(train, algorithm, vocab_size=vocab_size, wordpiece_score=score)
    ours, bare = race([partial(train_on, texts), partial(bare_library, algorithm, texts, vocab_size)], repeats)
    tenfold = measure(partial(train_on, texts * 10))
    ratios = f"{ours.elapsed / bare.elapsed:.2f} | {ours.cpu / bare.cpu:.2f}"
    return f"{ours.elapsed:.2f} | {ratios} | {tenfold.elapsed / ours.elapsed:.1f}"


def print_wordpiece_scores(texts: list[str], vocab_size: int) -> None:
    cut = len(texts) * 9 // 10
    held_out = texts[cut:]
    words = sum(len(text.split()) for text in held_out)
    print("\n| WordPiece score | min_frequency | Tokens per word, last tenth |\n|---|--:|--:|")
    for score, least in (("frequency", 2), ("likelihood", 2), ("likelihood", 5)):
        tokenizer = train("wordpiece", texts[:cut], vocab_size, wordpiece_score=score, min_frequency=least)
        ids = sum(map(len, tokenizer(held_out, add_special_tokens=False)["input_ids"]))
        print(f"| {score} | {least} | {ids / words:.2f} |")


def main(
    file: Annotated[Path, typer.Argument(exists=True)],
    vocab_size: int = 8000,
    repeats: int = 3,
    chosen: Annotated[list[str] | None, typer.Option("--algorithm", help="Time only this one. Repeatable.")] = None,
) -> None:
    if unknown := set(chosen or []) - set(ALGORITHMS):
        raise typer.BadParameter(f"{min(unknown)} is none of {', '.join(ALGORITHMS)}.")
    texts = list(read_corpus(file).texts())
    print("| Algorithm | Seconds | Times the library's time | In CPU time | Ten times the corpus |")
    print("|---|--:|--:|--:|--:|")
    for algorithm in chosen or ALGORITHMS:
        print(f"| `{algorithm}` | {speed_cells(algorithm, texts, vocab_size, repeats)} |", flush=True)
    if not chosen:
        print(f"| `wordpiece` by likelihood | {speed_cells('wordpiece', texts, vocab_size, repeats, 'likelihood')} |")
        print_wordpiece_scores(texts, vocab_size)


if __name__ == "__main__":
    typer.run(main)
