"""What each language costs under each tokenizer.

    python recipes/languages.py PARALLEL_FOLDER GOLD_WORDS_FOLDER [-t SPEC]... [--html FILE]

The first folder has one file a language, with line n the same in each, as the Universal Declaration of Human Rights
does. The second has gold words, as Parallel Universal Dependencies does.
"""

from pathlib import Path
from typing import Annotated

import typer

from hf_tokplug import Comparison, compare, load_tokenizer
from hf_tokplug.comparison.metrics.definitions import METRICS, Row, loses_text, rows_by_group

USUAL = [
    "hash-char",
    "trigram",
    "trigram:pre_tokenizer=icu",
    "openai-community/gpt2",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/xlm-roberta-base",
]


def cell(row: Row, key: str) -> str:
    """Losing text makes a language look cheap, so the share of lost characters stands beside the figure."""
    shown = METRICS[key].show(row[key])
    lost = METRICS["lost_characters"].show(row["lost_characters"])
    return f"{shown} ({lost})" if loses_text(row) else shown


def print_table(result: Comparison, key: str) -> None:
    names = [total["tokenizer"].rpartition("/")[2] for total in result.totals]
    print(f"\n| {key} | {' | '.join(names)} |\n|---{'|--:' * len(names)}|")
    for group, rows in rows_by_group(result.rows).items():
        cells = [cell(row, key) for row in rows]
        print(f"| {group} | {' | '.join(cells)} |")


def main(
    parallel_text: Annotated[Path, typer.Argument(exists=True)],
    gold_words: Annotated[Path, typer.Argument(exists=True)],
    specs: Annotated[list[str], typer.Option("--tokenizer", "-t")] = USUAL,
    reference: str = "eng",
    html: Path | None = None,
) -> None:
    tokenizers = {spec: load_tokenizer(spec) for spec in specs}
    premiums = compare(tokenizers, parallel_text, parallel=True, reference=reference)
    print_table(premiums, "premium")
    in_reference = (f"{row['positions']:,}" for row in premiums.rows if row["group"] == reference)
    spreads = (f"{total['premium_gini']:.2f}" for total in premiums.totals)
    print(f"| Gini | {' | '.join(spreads)} |")
    print(f"| Positions in {reference} | {' | '.join(in_reference)} |")
    print_table(compare(tokenizers, gold_words), "fertility")
    if html is not None:
        premiums.to_html(html)


if __name__ == "__main__":
    typer.run(main)
