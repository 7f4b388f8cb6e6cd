"""Train the same small part-of-speech tagger under each tokenizer, and score words unseen in training apart.

    python recipes/tag.py --train train.conllu --dev dev.conllu --test test.conllu -t trigram word:10000

The files are CoNLL-U, or JSON Lines with the fields text, tokens and upos. Without --test the results are those of
the development split: use them to choose settings.
"""

from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

from transformers import AutoModelForTokenClassification, ModernBertConfig

from harness.command_line import add_training_options, check_outputs, exit_on_bad_input, recipe_parser
from harness.models import build_model
from harness.plots import bar_chart
from harness.protocol import tune_and_measure
from harness.results import Column, Row, report
from harness.specs import tokenizers_for
from harness.text_files import read_records
from harness.training import IGNORED, Example, predict

FILE_FORMAT = "a UTF-8 .conllu file, or a .jsonl file with the fields text, tokens and upos"
# Rotary positions: with learned ones, so small a model spends its budget on finding a word's neighbours.
BACKBONE = ModernBertConfig(
    hidden_size=64,
    num_hidden_layers=2,
    num_attention_heads=4,
    intermediate_size=128,
    embedding_dropout=0.2,
)
SCORES = [Column("accuracy", "All words", ".1%"), Column("unseen_accuracy", "Unseen words", ".1%")]
COSTS = [
    Column("embedding_values", "Embedding parameters", ","),
    Column("learning_rate", "Learning rate", "g"),
    Column("train_cpu_seconds", "CPU seconds", ".0f", shows_spread=False),
]


class Sentence(NamedTuple):
    words: list[str]
    tags: list[str]


def read_sentences(path: Path) -> list[Sentence]:
    records = read_records(path, FILE_FORMAT)
    sentences = [Sentence(list(record.words or []), list(record.tags or [])) for record in records]
    if not sentences or not all(words and len(words) == len(tags) for words, tags in sentences):
        raise ValueError(f"{path} must have sentences with a tag for each word, as strings. Expected {FILE_FORMAT}.")
    return sentences


def encode(tokenizer: Any, sentences: list[Sentence], tags: list[str]) -> list[Example]:
    """A word's tag goes on its first id."""
    encoding = tokenizer([sentence.words for sentence in sentences], is_split_into_words=True, verbose=False)
    examples = []
    for index, (ids, sentence) in enumerate(zip(encoding["input_ids"], sentences, strict=True)):
        word_of_id = encoding.word_ids(index)
        labels = [
            IGNORED if word in (None, previous) else tags.index(sentence.tags[word])
            for previous, word in zip([None, *word_of_id], word_of_id, strict=False)
        ]
        examples.append(Example(ids, labels))
    return examples


def accuracy(model: Any, tokenizer: Any, sentences: list[Sentence], tags: list[str], known: set[str]) -> dict[str, Any]:
    """Every word counts: one that the tokenizer drops is an error."""
    encoding = tokenizer([sentence.words for sentence in sentences], is_split_into_words=True, verbose=False)
    batches = predict(model, encode(tokenizer, sentences, tags))
    hits = [row for output, labels in batches for row in (output.logits.argmax(-1) == labels).tolist()]
    right = [
        sentence.words[word]
        for index, sentence in enumerate(sentences)
        for word, is_hit in zip(encoding.word_ids(index), hits[index], strict=False)
        if is_hit
    ]
    words = [word for sentence in sentences for word in sentence.words]
    unseen, unseen_right = (sum(word not in known for word in group) for group in (words, right))
    return {"accuracy": len(right) / len(words), "unseen_accuracy": unseen_right / unseen if unseen else None}


def evaluate(spec: str, tokenizer: Any, splits: list[list[Sentence]], tags: list[str], options: Namespace) -> Row:
    train, dev, test = splits
    known = {word for sentence in train for word in sentence.words}
    row, _ = tune_and_measure(
        spec,
        options,
        new_model=lambda: build_model(
            AutoModelForTokenClassification,
            tokenizer,
            BACKBONE,
            options.scaling,
            options.table_width,
            num_labels=len(tags),
        ),
        examples=encode(tokenizer, train, tags),
        batch_size=32,
        dev_score=lambda model: accuracy(model, tokenizer, dev, tags, known)["accuracy"],
        measure=lambda model: accuracy(model, tokenizer, test, tags, known),
    )
    return row


def main(arguments: list[str] | None = None) -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--train", type=Path, required=True, metavar="FILE")
    parser.add_argument("--dev", type=Path, required=True, metavar="FILE")
    parser.add_argument("--test", type=Path, metavar="FILE")
    add_training_options(parser, epochs=4, learning_rates=[1e-3, 3e-3, 1e-2])
    options = parser.parse_args(arguments)

    with exit_on_bad_input():
        check_outputs(options)
        paths = [options.train, options.dev, options.test or options.dev]
        splits = list(map(read_sentences, paths))
        tags = sorted({tag for sentence in splits[0] for tag in sentence.tags})
        if len(tags) < 2:  # as in CoNLL-U that was never tagged, where every tagger would score 100%
            raise ValueError(f"{options.train} must have two tags or more, and has only {tags[0]!r}.")
        for path, split in zip(paths, splits, strict=True):
            if unseen := {tag for sentence in split for tag in sentence.tags}.difference(tags):
                raise ValueError(f"{path} has the tag {min(unseen)!r}, which {options.train} lacks.")
        texts = [" ".join(sentence.words) for sentence in splits[0]]
        table_width = options.table_width or BACKBONE.hidden_size
        tokenizers = tokenizers_for(options.specs or ["trigram", "word:10000"], texts, table_width)
        if slow := [spec for spec, tokenizer in tokenizers.items() if not tokenizer.is_fast]:
            raise ValueError(f"The tokenizer {slow[0]!r} does not tell which word an id belongs to.")

    rows = [evaluate(spec, tokenizer, splits, tags, options) for spec, tokenizer in tokenizers.items()]
    title = f"Tagging accuracy on the {'test' if options.test else 'development'} split"
    report(options, rows, [Column("tokenizer", "Tokenizer"), *SCORES, *COSTS], lambda: bar_chart(rows, SCORES, title))


if __name__ == "__main__":
    main()
