"""Time `read_corpus` on the same texts in each format, and show that its memory does not grow with the file.

python recipes/benchmarks/reading_speed.py CORPUS [--megabytes N]
"""

import csv
import json
import multiprocessing
import resource
import sys
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from random import Random
from typing import Annotated

import typer

from hf_tokplug import read_corpus
from timer import measure_with_result

GROWTH = 10
PEAK_UNIT = 1 if sys.platform == "darwin" else 1024  # of ru_maxrss, in bytes


def make_texts(sentences: Sequence[str], size: int) -> list[str]:
    """Numbered texts of four random sentences. No two are equal, so no format can store one for many."""
    random = Random(0)
    texts = []
    for number in count():
        texts.append(" ".join([str(number), *random.choices(sentences, k=4)]))
        size -= len(texts[-1].encode())
        if size <= 0:
            break
    return texts


def write_lines(path: Path, texts: list[str]) -> None:
    from xopen import xopen

    is_json = ".jsonl" in path.suffixes
    with xopen(path, "w", compresslevel=1, threads=0) as file:
        file.writelines((json.dumps({"text": text}) if is_json else text) + "\n" for text in texts)


def write_zip(path: Path, texts: list[str]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("corpus.txt", "\n".join(texts))


def write_array(path: Path, texts: list[str]) -> None:
    path.write_text(json.dumps([{"text": text} for text in texts]))


def write_csv(path: Path, texts: list[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["id", "text"], *enumerate(texts)])


def write_parquet(path: Path, texts: list[str]) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table({"text": texts}), path, row_group_size=len(texts))  # the hard case


def write_arrow(path: Path, texts: list[str]) -> None:
    import pyarrow

    table = pyarrow.table({"text": texts})
    with pyarrow.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=1000)  # as `save_to_disk` does


def write_workbook(path: Path, texts: list[str]) -> None:
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for text in ["text", *texts]:
        sheet.append([text])
    workbook.save(path)


WRITERS: dict[str, Callable[[Path, list[str]], None]] = {
    **dict.fromkeys([".txt", ".txt.gz", ".txt.zst", ".txt.xz", ".txt.bz2", ".jsonl"], write_lines),
    ".zip": write_zip,
    ".json": write_array,
    ".csv": write_csv,
    ".parquet": write_parquet,
    ".arrow": write_arrow,
    ".xlsx": write_workbook,
}


def write(path: Path, ending: str, corpus: Path, size: int) -> int:
    """Write a file, and return the number of its texts."""
    sentences = [" ".join(text.split()) for text in read_corpus(corpus).texts()]
    texts = make_texts(sentences, size)
    WRITERS[ending](path, texts)
    return len(texts)


def read(path: Path, sample: int | None) -> tuple[int, float, float]:
    """Return the number of records, the seconds of CPU time, and the peak memory of this process in MB."""
    seconds, record_count = measure_with_result(lambda: sum(1 for _ in read_corpus(path, sample=sample)))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * PEAK_UNIT
    return record_count, seconds.cpu, peak_bytes / 1e6


def main(corpus: Annotated[Path, typer.Argument(exists=True)], megabytes: float = 100) -> None:
    smaller = megabytes / GROWTH
    print(f"| File | MB per second | With a sample | Peak MB for {smaller:g} MB | For {megabytes:g} MB |")
    print("|---|--:|--:|--:|--:|")
    # Each step has a fresh process, and this one stays small: a child starts with its parent's peak.
    pool = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        for ending in WRITERS:
            path = Path(folder, f"corpus{ending}")
            peaks = []
            for size in (smaller, megabytes):
                text_count = pool.apply(write, (path, ending, corpus, int(size * 1e6)))
                record_count, seconds, peak = pool.apply(read, (path, None))
                assert record_count == text_count
                peaks.append(f"{peak:.0f}")
            _, sample_seconds, _ = pool.apply(read, (path, 1000))
            speeds = [f"{megabytes / seconds:.0f}", f"{megabytes / sample_seconds:.0f}"]
            print(f"| `{ending}` | {' | '.join(speeds + peaks)} |", flush=True)
            path.unlink()


if __name__ == "__main__":
    typer.run(main)
