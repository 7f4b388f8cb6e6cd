"""`tokplug collisions`."""

import json
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict

import typer

from hf_tokplug.cli.options import CorpusFlags, Scheduler, Specs, Workers, takes_corpus_flags
from hf_tokplug.cli.specs import Revision, open_specs
from hf_tokplug.cli.terminal import console, plain, print_table
from hf_tokplug.comparison.metrics.definitions import METRICS

if TYPE_CHECKING:
    from hf_tokplug.comparison.collisions.search import SweepRow

_FOR_A_CORPUS = ["hash-char", "trigram"]
_FOR_ALL_OF_UNICODE = ["hash-char", "hash-char:scheme=canine"]
_SWEPT_BUCKET_COUNTS = [16, 64, 256, 1024, 4096, 16384]
_SWEPT_HASH_COUNTS = [1, 2, 4, 8]
_MEMBERS_SHOWN = 6
_show_share = METRICS["collision_rate"].show


class _Result(TypedDict):
    """One tokenizer's results, as `--json` prints them."""

    tokenizer: str
    total: int
    distinct: int
    share: float
    groups: list[dict[str, int]]  # without the members that are not quoted
    unquoted: list[int]  # how many those are, in each of the groups
    load: dict[int, int]
    smallest_table: int | None
    sweep: list["SweepRow"]


@takes_corpus_flags
def collisions(
    corpus: Annotated[list[Path] | None, typer.Argument(help="Files or folders. Without any: all of Unicode.")] = None,
    specs: Specs = None,
    sweep: Annotated[bool, typer.Option("--sweep", help="Also try other numbers of buckets and hashes.")] = False,
    buckets: Annotated[list[int] | None, typer.Option(help="A number of buckets to sweep. Repeatable.")] = None,
    hashes: Annotated[list[int] | None, typer.Option(help="A number of hashes to sweep. Repeatable.")] = None,
    top: Annotated[int, typer.Option(min=0, help="How many groups to list.")] = 10,
    quote_all: Annotated[bool, typer.Option("--quote-all", help="List words too, which may be private.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    *,
    corpus_flags: CorpusFlags,
    workers: Workers = 1,
    scheduler: Scheduler = None,
    revision: Revision = None,
) -> None:
    """Find the characters or words that a hashed tokenizer cannot tell apart."""
    from hf_tokplug.comparison.collisions.search import find_collisions_of_each
    from hf_tokplug.comparison.quoting import QuotedGroup, quote_collisions
    from hf_tokplug.corpus.execution import Execution

    execution = Execution(workers, scheduler)
    texts = corpus_flags.read(corpus) if corpus else None
    tokenizers = open_specs(specs or (_FOR_A_CORPUS if corpus else _FOR_ALL_OF_UNICODE), revision)
    bucket_counts = buckets or (_SWEPT_BUCKET_COUNTS if sweep or hashes else [])
    rows = []
    for spec, found in zip(tokenizers, find_collisions_of_each(tokenizers.values(), texts, execution), strict=True):
        every_group = (QuotedGroup({item: found.counts[item] for item in group}, 0) for group in found.groups)
        groups = list(islice(every_group if quote_all else quote_collisions(found.groups, found.counts), top))
        rows.append(
            _Result(
                tokenizer=spec,
                total=found.total,
                distinct=found.distinct,
                share=found.share,
                groups=[group.counts for group in groups],
                unquoted=[group.others for group in groups],
                load=found.load,
                smallest_table=found.smallest_table(),
                sweep=found.sweep(bucket_counts, hashes or _SWEPT_HASH_COUNTS),
            )
        )
    if as_json:
        print(json.dumps({"format": 1, "rows": rows}, indent=2))
        return
    for row in rows:
        _print_result(row, with_counts=bool(corpus))
    if corpus and not quote_all and any(row["share"] for row in rows):
        console().print("Words may be private, so they are counted but not listed. --quote-all lists them too.")
    console().print("A few buckets can tell everything apart and still be too few to learn well from.")


def _print_result(row: _Result, with_counts: bool) -> None:
    output = console()
    output.print(plain(row["tokenizer"], "bold"))
    share = _show_share(row["share"])
    output.print(f"Tells {row['distinct']:,} of {row['total']:,} apart; {share} of all occurrences collide.")
    output.print(_describe_load(row["load"]))
    smallest = "none" if row["smallest_table"] is None else f"num_buckets={row['smallest_table']}"
    output.print(f"Fewest buckets without a collision: {smallest}")
    for group, unquoted in zip(row["groups"], row["unquoted"], strict=True):
        output.print(plain(f"  {_describe_group(group, unquoted, with_counts)}"))
    if row["sweep"]:
        lines = (
            [one["num_hashes"], one["num_buckets"], f"{one['distinct']:,}", _show_share(one["share"])]
            for one in row["sweep"]
        )
        print_table(["num_hashes", "num_buckets", "distinct", "share"], lines, text_columns=0)
    output.print()


def _describe_load(load: dict[int, int]) -> str:
    all_rows = sum(load.values())
    used = all_rows - load[0]
    mean = sum(readers * rows for readers, rows in load.items()) / used
    return f"Uses {used:,} of {all_rows:,} embedding rows, each for {mean:,.1f} on average and {max(load):,} at most."


def _describe_group(counts: dict[str, int], unquoted: int, with_counts: bool) -> str:
    members = [f"{item!r} ×{count:,}" if with_counts else repr(item) for item, count in counts.items()]
    shown = " = ".join(members[:_MEMBERS_SHOWN])
    more = len(members[_MEMBERS_SHOWN:]) + unquoted
    return f"{shown} and {more:,} more" if more else shown
