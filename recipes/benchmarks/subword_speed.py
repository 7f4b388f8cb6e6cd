"""How many times as fast as its source a compiled tokenizer is, beside the fastest peers. Needs the dev extra.

    pip install --no-deps --target build/tokenizers-1 "tokenizers>=1"
    python recipes/benchmarks/subword_speed.py SENTENCES DOCUMENTS MULTILINGUAL --tokenizers-1 build/tokenizers-1

No tokenizer reads a text twice. For each row every contender starts anew, warms up on the first of eight parts of the
corpus, and is timed on the other seven. They take turns at each part, so a busy moment hits them alike. A figure is the
median of the rounds. Times are CPU time on one thread, or with --all-cores time by the clock.
"""

import gc
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import datasets
import gigatoken
import splintr
import typer
from transformers import AutoTokenizer, BatchEncoding, logging
from transformers import PreTrainedTokenizerBase as Tokenizer

from hf_tokplug import TrigramTokenizer, compile_tokenizer, read_corpus
from hf_tokplug.engines.subword.tokenizer_json.variants import copy_exactly
from timer import Seconds, measure_with_result

MODELS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "FacebookAI/xlm-roberta-base",
]
PARTS = 8
DOCUMENT_LENGTH = 4000
CHAT_TEMPLATE = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"

Run = Callable[[Any], tuple[Seconds, Any]]  # from a part to the seconds that it took, and its result


class Task(NamedTuple):
    name: str
    parts: list[Any]
    work: Callable[[Tokenizer, Any], Any]
    has_peers: bool = False


def list_tasks(source: Tokenizer, corpora: dict[str, list[list[str]]]) -> Iterator[Task]:
    for name, parts in corpora.items():
        yield Task(f"{name} to lists", parts, encode, has_peers=True)
    sentences, documents = corpora["Sentences"], corpora["Documents"]
    yield Task("Sentences to padded arrays", sentences, partial(encode, padding=True, return_tensors="np"))
    yield Task("Sentences with offsets", sentences, partial(encode, return_offsets_mapping=True))
    yield Task("One sentence a call", sentences, encode_each)
    options: dict[str, Any] = {"truncation": True, "max_length": 512, "return_tensors": "pt"}
    yield Task("One sentence a call, truncated, to tensors", sentences, partial(encode_each, **options))
    yield Task("A chat of each part", [as_chat(part) for part in documents], encode_chat)
    ids = [source(part)["input_ids"] for part in documents]
    yield Task("`batch_decode` of documents", ids, lambda tokenizer, rows: tokenizer.batch_decode(rows))
    yield Task("`decode` of one id", [rows[0] for rows in ids], lambda tokenizer, row: list(map(tokenizer.decode, row)))
    first, *others = documents  # a call of `map` has a fixed cost, so it gets all seven parts at once
    data_sets = [datasets.Dataset.from_dict({"text": texts}) for texts in (first, list(chain.from_iterable(others)))]
    yield Task("`datasets.map` of documents to lists", data_sets, map_dataset)
    yield Task("`datasets.map` of documents to arrays", data_sets, partial(map_dataset, return_tensors="np"))


def encode(tokenizer: Tokenizer, texts: list[str], **options: object) -> Any:
    return tokenizer(texts, **options)


def encode_each(tokenizer: Tokenizer, texts: list[str], **options: object) -> None:
    for text in texts:
        tokenizer(text, **options)


def as_chat(documents: list[str]) -> list[dict[str, str]]:
    return [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(documents)]


def encode_chat(tokenizer: Tokenizer, chat: list[dict[str, str]]) -> Any:
    return tokenizer.apply_chat_template(chat, chat_template=tokenizer.chat_template or CHAT_TEMPLATE)


def map_dataset(tokenizer: Tokenizer, dataset: datasets.Dataset, **options: object) -> datasets.Dataset:
    return dataset.map(lambda batch: tokenizer(batch["text"], **options), batched=True)


class Tokenizers1:
    """The process that runs tokenizers_1.py, on the version of `tokenizers` that the folder holds."""

    def __init__(self, folder: Path) -> None:
        self._process: Any = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("tokenizers_1.py")],
            env=os.environ | {"PYTHONPATH": str(folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, request: str | list[str]) -> Any:
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def run(self, texts: list[str]) -> tuple[Seconds, Any]:
        seconds, ids = self.ask(texts)
        return Seconds(*seconds), ids


def timed(work: Callable[[Any], Any]) -> Run:
    return lambda part: measure_with_result(partial(work, part))


def start_contenders(source: Tokenizer, task: Task) -> dict[str, Run]:
    source._tokenizer = copy_exactly(source._tokenizer)  # the copy starts with an empty word cache
    return {
        "stock": timed(partial(task.work, source)),
        "compile_tokenizer": timed(partial(task.work, compile_tokenizer(source))),
    }


def start_peers(file: str, tokenizers_1: Tokenizers1 | None, all_cores: bool) -> dict[str, Run]:
    peers: dict[str, Run] = {}
    if tokenizers_1 is not None:
        tokenizers_1.ask(file)
        peers["tokenizers 1.0"] = tokenizers_1.run
    peers["splintr-rs"] = timed(splintr.from_json(file).encode_batch)
    with suppress(Exception):  # it reads only BPE, and raises no particular error for the rest
        peers["gigatoken"] = timed(partial(gigatoken.Tokenizer(file).encode_batch_list, parallel=all_cores))
    peers["TrigramTokenizer"] = timed(TrigramTokenizer())
    return peers


def measure_speedups(contenders: dict[str, Run], parts: list[Any], all_cores: bool) -> dict[str, float]:
    """Return how many times as fast as stock each contender is."""
    totals = dict.fromkeys(contenders, 0.0)
    for number, part in enumerate(parts):
        results = {}
        for name, run in contenders.items():
            # A full collection goes through all of torch and transformers, and would hit one contender by chance.
            gc.collect()
            gc.freeze()
            seconds, results[name] = run(part)
            if number > 0:  # the first part is the warm-up
                totals[name] += seconds.elapsed if all_cores else seconds.cpu
        if as_plain(results["compile_tokenizer"]) != as_plain(results["stock"]):
            raise SystemExit("The compiled tokenizer's result differs from its source's.")
    gc.unfreeze()
    return {name: totals["stock"] / total for name, total in totals.items()}


def print_row(task: Task, rounds: list[dict[str, float]]) -> None:
    medians = {name: statistics.median(speedups[name] for speedups in rounds) for name in rounds[0]}
    del medians["stock"]
    ours = medians.pop("compile_tokenizer")
    others = ", ".join(f"{name} {speedup:.1f}" for name, speedup in medians.items())
    print(f"| {task.name} | {ours:.1f} | {others} |", flush=True)


def as_plain(result: Any) -> object:
    if isinstance(result, datasets.Dataset):
        return result.to_dict()
    if isinstance(result, BatchEncoding):
        return {name: rows.tolist() if hasattr(rows, "tolist") else rows for name, rows in result.items()}
    return result


def read_sentences(path: Path) -> list[str]:
    return list(dict.fromkeys(read_corpus(path).texts()))


def join_documents(lines: list[str]) -> list[str]:
    documents = [""]
    for line in lines:
        if len(documents[-1]) >= DOCUMENT_LENGTH:
            documents.append("")
        documents[-1] += f"{line}\n"
    return documents


def divide(texts: list[str]) -> list[list[str]]:
    if len(texts) < 2:
        raise SystemExit("A corpus is too short: it needs one part to warm up on, and another to time.")
    random.Random(0).shuffle(texts)
    return [texts[start::PARTS] for start in range(min(PARTS, len(texts)))]


def main(
    sentences: Path,
    documents: Path,
    multilingual: Path,
    model: Annotated[list[str] | None, typer.Option(help="A Hub name or a folder. May be repeated.")] = None,
    tokenizers_1: Annotated[Path | None, typer.Option(help="A folder that holds tokenizers 1.0.")] = None,
    all_cores: bool = False,
    rounds: int = 3,
    only: Annotated[str, typer.Option(help="Run only the rows that have this in their name.")] = "",
) -> None:
    if not all_cores:
        os.environ.update(TOKENIZERS_PARALLELISM="false", RAYON_NUM_THREADS="1")
    logging.set_verbosity_error()  # documents are longer than BERT takes
    datasets.disable_progress_bars()
    corpora = {
        "Sentences": divide(read_sentences(sentences)),
        "Documents": divide(join_documents(list(read_corpus(documents).texts()))),
        "Multilingual documents": divide(join_documents(read_sentences(multilingual))),
    }
    other_process = None if tokenizers_1 is None else Tokenizers1(tokenizers_1)
    for name in model or MODELS:
        source = AutoTokenizer.from_pretrained(name)
        source.pad_token = source.pad_token or source.eos_token
        print(f"\n{name}\n\n| Work | Times as fast as stock | Others |\n|---|--:|---|")
        with tempfile.TemporaryDirectory() as folder:
            file = os.path.join(folder, "tokenizer.json")
            source.backend_tokenizer.save(file)
            for task in list_tasks(source, corpora):
                if only not in task.name:
                    continue
                speedups = []
                for _ in range(rounds):
                    contenders = start_contenders(source, task)
                    if task.has_peers:
                        contenders |= start_peers(file, other_process, all_cores)
                    speedups.append(measure_speedups(contenders, task.parts, all_cores))
                print_row(task, speedups)


if __name__ == "__main__":
    typer.run(main)
