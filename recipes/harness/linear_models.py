"""The classifiers that a neural one has to beat: linear models on character n-grams."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from hf_tokplug import TrigramVectorizer

Predict = Callable[[Sequence[str]], Sequence[int]]


class LinearModel(NamedTuple):
    fit: Callable[[Sequence[str], Sequence[int], float, int], Predict]  # from texts, labels, a setting and a seed
    settings: tuple[float, ...]  # to choose from on the development split


def make_char_features() -> Any:
    return TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)


def make_trigram_features() -> Any:
    return make_pipeline(TrigramVectorizer(), VarianceThreshold(), TfidfTransformer(sublinear_tf=True))


def fit_svm(
    make_features: Callable[[], Any], texts: Sequence[str], labels: Sequence[int], c: float, seed: int
) -> Predict:
    return make_pipeline(make_features(), LinearSVC(C=c, random_state=seed)).fit(texts, labels).predict


def fit_fasttext(texts: Sequence[str], labels: Sequence[int], learning_rate: float, seed: int) -> Predict:
    import fasttext  # here, because no extra installs it: pip install fasttext-wheel

    def prepare(text: str) -> str:
        """fastText splits only at spaces and keeps case, so its manual advises this step."""
        return " ".join(re.findall(r"[^\W_]+|\S", text.lower()))

    with TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        lines = [f"__label__{label} {prepare(text)}\n" for text, label in zip(texts, labels, strict=True)]
        path.write_text("".join(lines), encoding="utf-8")
        settings = {"minn": 3, "maxn": 5, "bucket": 100_000, "dim": 64, "epoch": 25, "thread": 1, "verbose": 0}
        model = fasttext.train_supervised(str(path), lr=learning_rate, seed=seed, **settings)

    def predict(texts: Sequence[str]) -> list[int]:
        best_labels, _ = model.predict(list(map(prepare, texts)))
        return [int(label.removeprefix("__label__")) for [label] in best_labels]

    return predict


LINEAR_MODELS = {
    "char-tfidf": LinearModel(partial(fit_svm, make_char_features), settings=(0.3, 1, 3)),
    "trigram-tfidf": LinearModel(partial(fit_svm, make_trigram_features), settings=(0.3, 1, 3)),
    "fasttext": LinearModel(fit_fasttext, settings=(0.5, 1, 2)),
}
