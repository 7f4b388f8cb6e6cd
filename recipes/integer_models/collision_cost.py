"""What hash collisions cost, measured with character models that use no floating point.

    python collision_cost.py --text names.txt --json results.json
    python collision_cost.py --text tinyshakespeare.txt --models shakespeare -t exact

A seed ends with the same weights on any machine, so a difference in loss comes from the tokenizer. A SPEC is "exact",
which gives each character its own row, or one such as hash-char:num_buckets=8,scheme=canine. The default is both
schemes at 4 to 32 buckets. The file has one name a line, and every tenth is held out; the model "shakespeare" reads
running text instead, and holds out the last tenth.
"""

import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
from tqdm import tqdm

sys.path.append(str(Path(__file__).parents[1]))  # for the recipes' harness

from harness.command_line import check_outputs, exit_on_bad_input, positive, recipe_parser
from harness.plots import loss_by_buckets
from harness.results import Column, Row, report, summarize
from harness.specs import tokenizer_for
from harness.text_files import read_text
from hf_tokplug import HashCharTokenizer
from toy_models.fixed_point import MAX_CLASSES, Ints
from toy_models.models import MODELS, Model, examples, split
from toy_models.training import Learner, checksum

SWEEP = [f"hash-char:num_buckets={n},scheme={scheme}" for scheme in ("canine", "independent") for n in (4, 8, 16, 32)]
STEPS_BETWEEN_CHECKPOINTS = 500
COLUMNS = [
    Column("model", "Model"),
    Column("tokenizer", "Tokenizer"),
    Column("weights", "Weights", ","),
    Column("distinct_characters", "Told apart"),
    Column("steps", "Steps", ","),
    Column("loss", "Held-out nats per character", ".3f"),
    Column("checksum", "Checksum"),
]


def table_for(spec: str, alphabet: str) -> tuple[Ints, Row]:
    """Each character's buckets, [symbols, hashes], and a description of the table."""
    if spec == "exact":
        return np.arange(len(alphabet))[:, None], {"scheme": "exact", "num_buckets": len(alphabet)}
    if not isinstance(tokenizer := tokenizer_for(spec, [alphabet]), HashCharTokenizer):
        raise ValueError(f"The models read characters: {spec!r} must be exact or hash-char.")
    buckets = tokenizer.buckets(alphabet).astype(np.int64)
    return buckets, {"scheme": tokenizer.scheme, "num_buckets": tokenizer.num_buckets}


def train(learner: Learner, model: Model, contexts: Ints, targets: Ints, options: Namespace) -> None:
    steps, checkpoint = model.steps // 20 if options.quick else model.steps, None
    if options.checkpoints:
        # Named for all that decides the run, so that another run's checkpoint is never taken up.
        run = checksum(np.array([steps, model.rate]), learner.weights, *learner.places.values(), contexts, targets)
        if (checkpoint := options.checkpoints / f"{run}.npz").exists():
            learner.restore(checkpoint)
    last = min(steps, options.stop_at or steps)
    for step in tqdm(range(learner.step, last), unit="step", leave=False, disable=None):
        learner.learn(contexts, targets, model.rate * (steps - step) // steps)
        if checkpoint and (learner.step % STEPS_BETWEEN_CHECKPOINTS == 0 or learner.step == last):
            learner.save(checkpoint)


def evaluate(name: str, spec: str, text: str, alphabet: str, options: Namespace) -> Row:
    model, (buckets, table) = MODELS[name], table_for(spec, alphabet)
    training, held_out = (examples(part, alphabet, model) for part in split(text, model.reads_lines))
    learners = [Learner(model.network, buckets, table["num_buckets"], seed) for seed in range(options.seeds)]
    for learner in learners:
        train(learner, model, *training, options)
    sample = "".join(alphabet[symbol] for symbol in learners[0].sample(80, alphabet.index("\n"), model.reads_lines))
    if model.reads_lines:
        sample = ", ".join(filter(None, sample.split("\n")[:-1]))
    print(f"{name}, {spec}: {sample!r}", file=sys.stderr)
    return {
        "model": name,
        "tokenizer": spec,
        **table,
        "weights": len(learners[0].weights),
        "distinct_characters": len(np.unique(buckets, axis=0)),
        "steps": learners[0].step,
        "checksum": checksum(*(learner.weights for learner in learners)),
        "sample": sample,
        **summarize([{"loss": learner.loss(*held_out)} for learner in learners]),
    }


def main(arguments: list[str] | None = None) -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--text", type=Path, required=True, metavar="FILE")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["bigram", "three-letter", "attention"])
    parser.add_argument("--checkpoints", type=Path, metavar="FOLDER", help="save here, and resume from here")
    parser.add_argument("--stop-at", type=positive(int), metavar="STEP", help="stop each run at this step")
    options = parser.parse_args(arguments)

    with exit_on_bad_input():
        check_outputs(options)
        text, specs = read_text(options.text), options.specs or ["exact", *SWEEP]
        if len(alphabet := "".join(sorted({*text, "\n"}))) > MAX_CLASSES:
            raise ValueError(f"{options.text} has {len(alphabet)} distinct characters; the limit is {MAX_CLASSES}.")
        if not all(part for name in options.models for part in split(text, MODELS[name].reads_lines)):
            raise ValueError(f"{options.text} is too short to hold out a tenth of it.")
        for spec in specs:  # before the first run, not after it
            table_for(spec, alphabet)
        if options.checkpoints:
            options.checkpoints.mkdir(parents=True, exist_ok=True)
        rows = [evaluate(name, spec, text, alphabet, options) for name in options.models for spec in specs]
    report(options, rows, COLUMNS, lambda: loss_by_buckets(rows))


if __name__ == "__main__":
    main()
