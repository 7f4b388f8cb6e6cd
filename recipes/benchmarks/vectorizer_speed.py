"""How fast TrigramVectorizer makes features, beside scikit-learn's own character n-grams.

    python recipes/benchmarks/vectorizer_speed.py CORPUS [--repeats N]

Each contender is fitted to the corpus, and then timed as it transforms it, in CPU time.
"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline

from hf_tokplug import TrigramVectorizer, read_corpus
from timer import race


def main(corpus: Annotated[Path, typer.Argument(exists=True)], repeats: int = 5) -> None:
    texts = list(read_corpus(corpus).texts())
    weighting = (VarianceThreshold(), TfidfTransformer(sublinear_tf=True))
    contenders = {
        "`TfidfVectorizer`, `char_wb` 2-4": TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True),
        "`HashingVectorizer`, `char_wb` 2-3": HashingVectorizer(analyzer="char_wb", ngram_range=(2, 3), norm=None),
        "`TrigramVectorizer`": TrigramVectorizer(),
        "… with `VarianceThreshold` and TF-IDF": make_pipeline(TrigramVectorizer(), *weighting),
    }
    works = [partial(contender.fit(texts).transform, texts) for contender in contenders.values()]
    times = [seconds.cpu for seconds in race(works, repeats)]
    print("| Features | Texts per second | Times as fast |\n|---|--:|--:|")
    for name, seconds in zip(contenders, times, strict=True):
        print(f"| {name} | {len(texts) / seconds:,.0f} | {times[0] / seconds:.1f} |")


if __name__ == "__main__":
    typer.run(main)
