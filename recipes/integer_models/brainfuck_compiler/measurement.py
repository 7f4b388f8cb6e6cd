"""A whole run of a brainfuck model, compared with the reference and with the 64-bit model."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from pathlib import Path

from brainfuck_compiler import programs, runner
from toy_models.design32 import Design
from toy_models.fixed_point import random_below
from toy_models.models import examples, split
from toy_models.reference32 import BATCH, Reference, letters_of
from toy_models.training import Learner

_SHUFFLES = 2  # a stream of random numbers that `Design` does not use


def measure(design: Design, text: bytes, stop_at: int | None = None, generations: int = 0) -> Iterator[str]:
    """Train `design` on nine tenths of `text`, and yield the lines of a report.

    The program stops after `stop_at` steps, while the held-out loss is always that of the reference's whole run. With
    `generations`, that many programs in a row also learn the text. Raises ValueError at the first difference.
    """
    training, held_out = split(letters_of(design, text), design.model.reads_lines)
    if not (training and held_out):
        raise ValueError("The text is too short to hold out a tenth of it.")
    lessons = shuffled(design, training)
    steps = min(stop_at or design.model.steps, design.model.steps)
    fed = lessons[: steps * BATCH]
    reference = Reference(design)
    losses = "".join(reference.train(fed))
    child = programs.child(design, reference.weights)
    trainer = programs.trainer(design)
    yield f"weights: {sum(array.size for array in reference.weights.values()):,}"
    yield f"trainer: {len(trainer.text):,} characters, {trainer.tape:,} cells"
    yield f"child: {len(child.text):,} characters, {child.tape:,} cells"

    start = _seconds_of_subprocesses()
    with runner.compiled(trainer.text, trainer.tape) as executable:
        yield f"cc: {_seconds_of_subprocesses() - start:.1f} CPU seconds"
        output, seconds = _timed(executable, fed)
    yield f"training: {steps:,} steps, {seconds:.1f} CPU seconds, {1000 * seconds / steps:.2f} ms a step"
    _require_equal("The trainer's output", output, losses + child.text)
    yield "every loss line and every weight of the child equal the reference's"

    with runner.compiled(child.text, child.tape) as executable:
        lines, seconds = _timed(executable, b"")
    _require_equal("What the child writes", lines, reference.write())
    yield f"the child's lines equal the reference's, in {seconds:.2f} CPU seconds: {lines[:80]!r}"

    if generations:
        _require_equal("The generations' output", run_generations(design, fed, generations), output)
        yield f"{generations} generations print the same loss lines and the same child"

    if fed != lessons:
        reference = Reference(design)
        list(reference.train(lessons))
    yield f"held-out loss after {design.model.steps:,} steps: {reference.loss(held_out.encode()):.3f} nats per letter"
    yield f"held-out loss of the 64-bit model: {_loss_in_64_bits(design, training, held_out):.3f} nats per letter"


def shuffled(design: Design, training: str) -> bytes:
    """Enough letters for every step of `design`: the names, or else the paragraphs, of `training` in random order."""
    ending = "\n" if design.model.reads_lines else "\n\n"
    passages = re.split(f"(?<={ending})", training)
    needed = design.model.steps * BATCH
    text = ""
    while len(text) < needed:
        order = random_below(1 << 62, len(passages), _SHUFFLES, design.seed, len(text)).argsort(kind="stable")
        text += "".join(passages[number] for number in order)
    return text[:needed].encode()


def run_generations(design: Design, text: bytes, generations: int, optimize: bool = True) -> str:
    """The loss lines and the child, when each of `generations` programs learns the next equal part of `text`."""
    cuts = sorted({len(text) * number // generations for number in range(generations + 1)})
    program, tape = programs.trainer(design, generations=True)
    losses = ""
    for start, stop in pairwise(cuts):
        *lines, program = runner.run(program, text[start:stop], tape, optimize).splitlines(keepends=True)
        losses += "".join(lines)
    return losses + runner.run(program, b"", tape, optimize)


def _loss_in_64_bits(design: Design, training: str, held_out: str) -> float:
    model = design.model
    learner = Learner(model.network, design.buckets, design.num_buckets, design.seed)
    contexts, targets = examples(training, design.alphabet, model)
    for step in range(model.steps):
        learner.learn(contexts, targets, model.rate * (model.steps - step) // model.steps)
    return learner.loss(*examples(held_out, design.alphabet, model))


def _require_equal(name: str, actual: str, expected: str) -> None:
    for number, (line, wanted) in enumerate(zip_longest(actual.split("\n"), expected.split("\n")), start=1):
        if line != wanted:
            raise ValueError(f"{name} is not as expected, from line {number} on.")


def _timed(executable: Path, text: bytes) -> tuple[str, float]:
    start = _seconds_of_subprocesses()
    output = runner.execute(executable, text)
    return output, _seconds_of_subprocesses() - start


def _seconds_of_subprocesses() -> float:
    times = os.times()
    return times.children_user + times.children_system
