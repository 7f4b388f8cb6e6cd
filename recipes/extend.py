"""Extend a causal model's vocabulary for a language, and measure its lengths, its loss and its speed.

    python recipes/extend.py pud_russian.jsonl pud_english.jsonl [--model NAME] [--steps N]

The first four fifths of the new language's texts are learned from, and the rest are held out, as is the last fifth of
the English ones. Needs bpe-continue, which is the peer.
"""

import math
import time
from pathlib import Path

import torch
import typer
from bpe_continue import continue_training
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from hf_tokplug import extend_vocabulary, read_corpus
from hf_tokplug.adapting.extending.new_tokens import learn_entries
from hf_tokplug.adapting.extending.word_counting import WordReader
from hf_tokplug.adapting.stock.vocabulary import Vocabulary

PROMPTS = 8
PROMPT_WORDS = 4
GENERATED_TOKENS = 48


def split(path: Path) -> tuple[list[str], list[str]]:
    texts = list(read_corpus(path).texts())
    cut = len(texts) * 4 // 5
    return texts[:cut], texts[cut:]


def compare_lengths(source: Tokenizer, training: list[str], held_out: list[str], new_tokens: int) -> None:
    """The tokenizers alone, since the peer leaves the model to its user."""

    def ours() -> Tokenizer:
        old = Vocabulary.of(source)
        counts = WordReader(old).count([training])
        return old.extended(learn_entries(old, counts, new_tokens, is_harmless=lambda entry: True)).tokenizer

    def peer() -> Tokenizer:
        size = source.get_vocab_size() + new_tokens
        return continue_training(source, texts=training, vocab_size=size, show_progress=False)

    print("| Trainer | Times shorter | Seconds |\n|---|--:|--:|")
    before = sum(map(len, source.encode_batch(held_out)))
    for name, train in (("extend_vocabulary", ours), ("bpe-continue", peer)):
        start = time.perf_counter()
        tokenizer = train()
        seconds = time.perf_counter() - start
        after = sum(map(len, tokenizer.encode_batch(held_out)))
        print(f"| {name} | {before / after:.3f} | {seconds:.2f} |")


@torch.no_grad()
def bits_per_byte(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: list[str]) -> float:
    nats = 0.0
    for text in texts:
        ids = tokenizer.encode(text, add_special_tokens=False)
        row = torch.tensor([[tokenizer.bos_token_id, *ids]], device=model.device)
        nats += float(model(row, labels=row).loss) * len(ids)
    byte_count = sum(len(text.encode()) for text in texts)
    return nats / math.log(2) / byte_count


def characters_per_second(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: list[str]) -> float:
    """Sampled continuations of the first words of some texts."""
    torch.manual_seed(0)
    lengths = {"min_new_tokens": GENERATED_TOKENS, "max_new_tokens": GENERATED_TOKENS}
    characters = 0
    start = time.perf_counter()
    for text in texts[:PROMPTS]:
        first_words = " ".join(text.split()[:PROMPT_WORDS])
        prompt = tokenizer(first_words, return_tensors="pt").to(model.device)
        ids = model.generate(**prompt, **lengths, do_sample=True, pad_token_id=tokenizer.eos_token_id)
        characters += len(tokenizer.decode(ids[0, -GENERATED_TOKENS:]))
    return characters / (time.perf_counter() - start)


def main(
    language: Path,
    english: Path,
    model: str = "distilbert/distilgpt2",
    new_tokens: int = 2000,
    steps: int = 200,
    device: str = "cpu",
    lengths_only: bool = False,
) -> None:
    training, held_out = split(language)
    _, english_texts = split(english)
    tokenizer = AutoTokenizer.from_pretrained(model)
    compare_lengths(tokenizer.backend_tokenizer, training, held_out, new_tokens)
    if lengths_only:
        return

    source = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32).to(device)

    def print_row(name: str, network: PreTrainedModel, splitter: PreTrainedTokenizerBase) -> None:
        bits = [bits_per_byte(network, splitter, texts) for texts in (held_out, english_texts)]
        speed = characters_per_second(network, splitter, held_out)
        print(f"| {name} | {bits[0]:.3f} | {bits[1]:.3f} | {speed:.0f} |", flush=True)

    print("\n| Model | Bits a byte: new language | English | Characters a second |\n|---|--:|--:|--:|")
    print_row("Before", source, tokenizer)
    for name, count in (("New rows as the mean of their pieces", 0), (f"After {steps} steps", steps)):
        start = time.perf_counter()
        result = extend_vocabulary(source, tokenizer, training, new_tokens=new_tokens, keep="ascii", steps=count)
        seconds = time.perf_counter() - start
        print_row(name, result.model, result.tokenizer)
    print(f"\nExtending with training took {seconds:.0f} s.")


if __name__ == "__main__":
    typer.run(main)
