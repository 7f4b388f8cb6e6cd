import csv

import pytest

from tests.commands import script
from tests.corpora import ROOT

# How each example's output ends.
ENDINGS = {
    "bert_behind_spacy": "[('Alvarez', 'PER'), ('Copenhagen', 'LOC')]",
    "embeddings_in_torch": "torch.Size([1, 6, 48])",
    "fill_mask": "my sister bought three apples",
    "generate": "the harbour is colourful\nthe harbor is colorful",
    "hashed_tokenizers": "An unforgettable day in 東京\nreceived",
    "tag_entities": "[('Copenhagen', 11, 21), ('Oslo', 23, 27)]",
    "train_classifier": "accuracy 1.0000",
    "write_any_word": "the żubr lives near Białowieża\nmy sister flew to 東京",
}
MARKS = {"bert_behind_spacy": pytest.mark.hub, "embeddings_in_torch": (), "hashed_tokenizers": ()}  # the others train


def labelled_files(folder):
    for split, endings in (("train", ["now", "today", "please"] * 30), ("test", ["again"])):
        with (folder / f"{split}.csv").open("w", newline="") as file:
            topics = ["card", "transfer", "refund"]
            csv.writer(file).writerows(
                [("text", "label")] + [(f"my {topic} {end}", topic) for topic in topics for end in endings]
            )
    return folder / "train.csv", folder / "test.csv", folder / "model"


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(path, id=path.stem, marks=MARKS.get(path.stem, pytest.mark.slow))
        for path in sorted((ROOT / "examples").glob("*.py"))
    ],
)
def test_example(example, tmp_path):
    arguments = labelled_files(tmp_path) if example.stem == "train_classifier" else []
    assert script(example, *arguments).rstrip().endswith(ENDINGS[example.stem])
