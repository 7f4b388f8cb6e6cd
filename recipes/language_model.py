"""Train the same small causal language model under each tokenizer, and test it in bits per byte.

    python recipes/language_model.py --text tinyshakespeare.txt -t trigram byte-bpe:2000 bytes --json results.json

The last 10% of the text is the test split, and the 5% before it the development split. Every figure is the length of
a code from which the text can be rebuilt: a word that the model can only call unknown is also paid for byte by byte,
and a tokenizer that loses text gets no figure.
"""

import math
from argparse import Namespace
from pathlib import Path
from typing import Any

import torch
from transformers import LlamaConfig, set_seed

from harness.command_line import add_training_options, check_outputs, exit_on_bad_input, positive, recipe_parser
from harness.counting_models import ByteNgramModel, baseline_bits
from harness.language_models import (
    BYTES_LEXICON_SIZE,
    LEXICON_SIZE,
    PASSAGE,
    add_lexicon,
    boundary_id,
    encode,
    model_maker,
)
from harness.plots import bar_chart
from harness.positions import count_positions, has_byte_ids, ids_by_position, plain_ids
from harness.protocol import tune_and_measure
from harness.results import Column, Row, report
from harness.specs import tokenizers_for
from harness.text_files import read_text
from harness.training import collate
from hf_tokplug import HashCharTokenizer

BACKBONE = LlamaConfig(hidden_size=64, num_hidden_layers=2, num_attention_heads=2, intermediate_size=128)
BATCH_SIZE = 16
QUICK_STEPS = 100  # a full run is one epoch already
SCORE = Column("bits_per_byte", "Bits per byte", ".3f")
COLUMNS = [
    Column("tokenizer", "Tokenizer"),
    SCORE,
    Column("spelling_bits_per_byte", "Of them for unknown words", ".3f"),
    Column("embedding_values", "Embedding parameters", ","),
    Column("weights", "Parameters", ","),
    Column("bytes_per_position", "Bytes per position", ".2f"),
    Column("learning_rate", "Learning rate", "g"),
    Column("train_cpu_seconds", "CPU seconds", ".0f", shows_spread=False),
]


def is_lossless(tokenizer: Any, passages: list[str]) -> bool:
    return tokenizer.batch_decode(plain_ids(tokenizer, passages), clean_up_tokenization_spaces=False) == passages


def why_not_comparable(tokenizer: Any, passages: list[str]) -> str | None:
    if isinstance(tokenizer, HashCharTokenizer) and tokenizer.unk_token_id is None:
        return "it has no unknown token, so what has no logit would go unpaid, such as the end of a passage"
    return None if is_lossless(tokenizer, passages) else "its ids do not give the text back"


def unknown_words(tokenizer: Any, passages: list[str], logit_width: int) -> list[str]:
    """The words, or characters, that have no logit. The model's loss counts each as the unknown token."""
    return [tokenizer.decode(ids) for ids in ids_by_position(tokenizer, passages) if ids[0] >= logit_width]


def count_predictions(tokenizer: Any, passages: list[str]) -> int:
    """One for each passage's end and for each position. A word in bytes takes one for each of its ids."""
    ends = len(passages)
    if has_byte_ids(tokenizer):
        return ends + sum(map(len, plain_ids(tokenizer, passages)))
    return ends + count_positions(tokenizer, passages)


@torch.no_grad()
def model_bits(model: Any, tokenizer: Any, passages: list[str]) -> float:
    """What the model pays for the passages and their ends. Its loss is a mean over a batch's predictions."""
    nats = 0.0
    for start in range(0, len(passages), BATCH_SIZE):
        batch = passages[start : start + BATCH_SIZE]
        loss = model(**collate(encode(tokenizer, batch))).loss
        nats += float(loss) * count_predictions(tokenizer, batch)
    return nats / math.log(2)


def write_sample(model: Any, tokenizer: Any, length: int) -> str:
    set_seed(0)
    boundary = boundary_id(tokenizer)
    prompt = torch.tensor([[boundary]], device=model.device)
    ends = {"eos_token_id": boundary, "pad_token_id": boundary, "min_new_tokens": length, "max_new_tokens": length}
    ids = model.generate(prompt, attention_mask=torch.ones_like(prompt), do_sample=True, temperature=0.8, **ends)
    return tokenizer.decode(ids[0], skip_special_tokens=True)


def evaluate(spec: str, tokenizer: Any, train: list[str], dev: list[str], test: list[str], options: Namespace) -> Row:
    if reason := why_not_comparable(tokenizer, train + dev + test):
        return {"tokenizer": spec, "comparable": False, "reason": reason, "bits_per_byte": None}
    tokenizer = add_lexicon(tokenizer, train, options.lexicon_size)
    new_model = model_maker(tokenizer, train, BACKBONE, options.scaling, options.table_width)
    logit_width = new_model().config.vocab_size
    byte_model = ByteNgramModel(unknown_words(tokenizer, train, logit_width))

    def measure(model: Any, passages: list[str]) -> dict[str, float]:
        spelling = sum(map(byte_model.bits, unknown_words(tokenizer, passages, logit_width)))
        total = model_bits(model, tokenizer, passages) + spelling
        size = len("".join(passages).encode())
        return {"bits_per_byte": total / size, "spelling_bits_per_byte": spelling / size}

    row, model = tune_and_measure(
        spec,
        options,
        new_model=new_model,
        examples=encode(tokenizer, train[: QUICK_STEPS * BATCH_SIZE] if options.quick else train),
        batch_size=BATCH_SIZE,
        dev_score=lambda model: -measure(model, dev)["bits_per_byte"],
        measure=lambda model: measure(model, test),
    )
    bytes_per_position = len("".join(test).encode()) / count_positions(tokenizer, test)
    bytes_per_id = len("".join(test).encode()) / sum(map(len, plain_ids(tokenizer, test)))
    sample = write_sample(model, tokenizer, math.ceil(120 / bytes_per_id))
    return row | {"comparable": True, "bytes_per_position": bytes_per_position, "sample": sample}


def main(arguments: list[str] | None = None) -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--text", type=Path, required=True, metavar="FILE")
    lexicon_help = f"default: {LEXICON_SIZE}, or {BYTES_LEXICON_SIZE} with spelling=bytes"
    parser.add_argument("--lexicon-size", type=positive(int), metavar="N", help=lexicon_help)
    parser.add_argument("--on-dev", action="store_true", help="report the development split, to choose settings")
    add_training_options(parser, epochs=1, learning_rates=[3e-3, 1e-2])
    options = parser.parse_args(arguments)

    with exit_on_bad_input():
        check_outputs(options)
        text = read_text(options.text)
        dev_start, test_start = len(text) * 17 // 20, len(text) * 9 // 10
        if not text[:dev_start].strip() or dev_start == test_start:
            raise ValueError(f"{options.text} is too short to split.")
        train, dev, test = map(PASSAGE.findall, (text[:dev_start], text[dev_start:test_start], text[test_start:]))
        table_width = options.table_width or BACKBONE.hidden_size
        tokenizers = tokenizers_for(options.specs or ["trigram", "byte-bpe:2000"], train, table_width)
        for tokenizer in tokenizers.values():  # before the first run, not after it
            boundary_id(tokenizer)

    seen, test = (text[:dev_start], dev) if options.on_dev else (text[:test_start], test)
    rows = [evaluate(spec, tokenizer, train, dev, test, options) for spec, tokenizer in tokenizers.items()]
    for row in rows:
        shown = row["sample"] if row["comparable"] else f"Not comparable, so not trained: {row['reason']}."
        print(f"--- {row['tokenizer']}\n{shown}\n")
    for name, bits in baseline_bits(seen, "".join(test)).items():
        rows.append({"tokenizer": f"baseline: {name}", "bits_per_byte": bits / len("".join(test).encode())})
    report(options, rows, COLUMNS, lambda: bar_chart(rows, [SCORE], "Bits per byte (lower is better)"))


if __name__ == "__main__":
    main()
