"""`tokplug train`."""

from pathlib import Path
from typing import Annotated

import typer

from hf_tokplug.cli.options import CorpusFlags, PreTokenizerSpec, Scheduler, Workers, takes_corpus_flags
from hf_tokplug.cli.output_folder import Force, OutputFolder, check_free, save_tokenizer

_ALGORITHMS = "bpe, byte-bpe, wordpiece, unigram, sentencepiece-bpe, sentencepiece-unigram, word or char."


@takes_corpus_flags
def train(
    algorithm: Annotated[str, typer.Argument(help=_ALGORITHMS)],
    corpus: Annotated[list[Path], typer.Argument(help="Files or folders; - is standard input.")],
    output: OutputFolder,
    vocab_size: Annotated[int, typer.Option("--vocab-size", "-n", help="Tokens, special tokens included.")] = 8000,
    pre_tokenizer: PreTokenizerSpec = None,
    exact_size: Annotated[bool, typer.Option(help="Refuse a corpus that cannot fill the vocabulary.")] = True,
    min_frequency: Annotated[int, typer.Option(help="How often a pair must occur to be merged.")] = 2,
    max_alphabet: Annotated[int | None, typer.Option(help="Keep only this many of the commonest characters.")] = None,
    wordpiece_score: Annotated[str, typer.Option(help="frequency or likelihood.")] = "frequency",
    longest_match: Annotated[bool, typer.Option("--longest-match", help="For bpe: encode by longest match.")] = False,
    repair_text: Annotated[bool, typer.Option("--repair-text", help="Repair text with ftfy.")] = False,
    special_tokens_pattern: Annotated[str, typer.Option(help="cls_sep, bos_eos, bos, eos or none.")] = "cls_sep",
    *,
    byte_fallback: Annotated[
        bool, typer.Option("--byte-fallback", help="For unigram and SentencePiece: encode unseen characters as bytes.")
    ] = False,
    corpus_flags: CorpusFlags,
    workers: Workers = 1,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Learn a vocabulary from a corpus, and save it for AutoTokenizer."""
    check_free(output, force, sources=[path for path in corpus if path.is_file()])
    texts = corpus_flags.read(corpus)

    from hf_tokplug import train_tokenizer

    tokenizer = train_tokenizer(
        algorithm,
        texts,
        vocab_size,
        pre_tokenizer,
        exact_size=exact_size,
        min_frequency=min_frequency,
        max_alphabet=max_alphabet,
        wordpiece_score=wordpiece_score,
        longest_match=longest_match,
        repair_text=repair_text,
        byte_fallback=byte_fallback,
        workers=workers,
        scheduler=scheduler,
        special_tokens_pattern=special_tokens_pattern,
    )
    save_tokenizer(tokenizer, output)
