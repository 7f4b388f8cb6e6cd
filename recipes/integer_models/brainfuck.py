"""The integer models as brainfuck programs that train themselves, and a way to run them.

    python brainfuck.py build bigram -t exact --seed 0 -o train.bf
    python brainfuck.py run train.bf < names.txt > out.txt
    python brainfuck.py run out.txt
    python brainfuck.py reference bigram -t exact --seed 0 < names.txt
    python brainfuck.py measure bigram --text names.txt --generations 20

A trainer prints a loss line for every 32 letters, and then its child: a program that writes names. The cells have 32
bits, and `run` needs the C compiler cc. README.md has the rest.
"""

import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for the recipes' harness

from brainfuck_compiler import programs, runner
from brainfuck_compiler.measurement import measure
from harness.command_line import exit_on_bad_input, output_file, positive
from toy_models.design32 import Design, alphabet_of
from toy_models.models import MODELS
from toy_models.reference32 import Reference


def design_of(options: Namespace) -> Design:
    """The run that the command line describes."""
    from collision_cost import table_for  # here, since it takes seconds to import, and `run` does without it

    model = MODELS[options.model]
    model = model._replace(steps=options.steps or model.steps)
    buckets, table = table_for(options.tokenizer, alphabet_of(model))
    return Design(model, buckets, table["num_buckets"], options.seed)


def build(options: Namespace) -> None:
    """Write a training program, and tell its size."""
    program = programs.trainer(design_of(options), options.generations)
    options.output.write_bytes(program.text.encode())
    print(f"{options.output}: {len(program.text):,} characters, for a tape of {program.tape:,} cells", file=sys.stderr)


def run(options: Namespace) -> None:
    """Run any brainfuck program on standard input and output."""
    program = options.program.read_text(encoding="utf-8-sig", errors="replace")
    runner.run(program, cells=options.tape)


def reference(options: Namespace) -> None:
    """Print the loss lines for the text on standard input, from plain Python."""
    learner = Reference(design_of(options))
    for line in learner.train(sys.stdin.buffer.read()):
        if not options.child:
            print(line, end="")
    if options.child:
        print(learner.write(), end="")


def report(options: Namespace) -> None:
    """Compare a whole run with the reference, and tell its size, time and held-out loss."""
    for line in measure(design_of(options), options.text.read_bytes(), options.stop_at, options.generations):
        print(line, flush=True)


def command_line() -> ArgumentParser:
    """The parser of the four commands. Each leaves its function in `action`."""
    model = ArgumentParser(add_help=False)
    add = model.add_argument
    add("model", choices=MODELS)
    add("-t", "--tokenizer", default="exact", metavar="SPEC", help="exact (the default), or hash-char:num_buckets=N")
    add("--seed", type=int, default=0, metavar="N", help="for the first weights and the child's choices (default: 0)")
    add("--steps", type=positive(int), metavar="N", help="the steps over which the rate falls (default: the model's)")

    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    adders = {}
    for name, action in {"build": build, "run": run, "reference": reference, "measure": report}.items():
        command = commands.add_parser(name, help=action.__doc__, parents=[] if action is run else [model])
        command.set_defaults(action=action)
        adders[name] = command.add_argument

    add = adders["build"]
    add("-o", "--output", type=output_file, required=True, metavar="FILE")
    add("--generations", action="store_true", help="print the next generation, and the child only when fed nothing")
    add = adders["run"]
    add("program", type=Path, metavar="FILE")
    add("--tape", type=positive(int), default=runner.DEFAULT_CELLS, metavar="CELLS", help="default: %(default)s")
    add = adders["reference"]
    add("--child", action="store_true", help="print what the child writes, in place of the loss lines")
    add = adders["measure"]
    add("--text", type=Path, required=True, metavar="FILE")
    add("--stop-at", type=positive(int), metavar="STEP", help="stop the program, though not the reference, here")
    add("--generations", type=positive(int), default=0, metavar="N", help="also learn the text in N generations")
    return parser


def main(arguments: list[str] | None = None) -> None:
    """Carry out the command in `arguments`, or else the one on the command line."""
    options = command_line().parse_args(arguments)
    with exit_on_bad_input():
        options.action(options)


if __name__ == "__main__":
    main()
