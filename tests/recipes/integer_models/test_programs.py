"""Whole programs against the reference, for a few steps."""

import io
import re
import sys

import numpy as np
import pytest

import brainfuck
from brainfuck_compiler import measurement, programs, runner
from tests.recipes.integer_models.interpreter import interpret
from tests.recipes.integer_models.test_reference import TEXT, design_of
from toy_models.design32 import LONGEST_LINE, Design, alphabet_of
from toy_models.fixed_point import ONE
from toy_models.models import Model
from toy_models.network import Network
from toy_models.reference32 import Reference

AS_SAVED = "\ufeff\r\nEmma\r\n\r\nZoë-Jo 2\r\nO'Neil; ÿ?\r\n".encode() + bytes(range(1, 256)) + TEXT[:100].encode()


def run(program, text=b""):
    return runner.run(program.text, text, program.tape, optimize=False)


def small(network, reads_lines, num_buckets):
    model = Model(network, steps=64, rate=ONE // 8, reads_lines=reads_lines)
    buckets = np.random.default_rng(0).integers(num_buckets, size=(len(alphabet_of(model)), 2))
    return Design(model, buckets, num_buckets, seed=3)


@pytest.mark.many_cases
@pytest.mark.parametrize(
    "design",
    [design_of("attention"), small(Network(recent=2, units=6, span=5), reads_lines=False, num_buckets=3)],
    ids=["attention", "hashed running text"],
)
def test_losses_weights_and_lines_equal_the_reference(design):
    reference = Reference(design)
    losses = "".join(reference.train(AS_SAVED))
    assert re.fullmatch(r"(loss \d+\n){5,}", losses)
    child = programs.child(design, reference.weights)
    assert run(programs.trainer(design), AS_SAVED) == losses + child.text
    lines = run(child)
    assert lines == reference.write()
    assert lines.count("\n") == (30 if design.model.reads_lines else 40)


def test_a_trainer_runs_on_an_interpreter_that_folds_only_multiply_loops():
    design = small(Network(recent=1), reads_lines=True, num_buckets=2)
    reference = Reference(design)
    losses = "".join(reference.train(TEXT[:32].encode()))
    trainer = programs.trainer(design)
    output, _, _ = interpret(trainer.text, TEXT[:32].encode(), cells=trainer.tape, folds=True, patience=10**7)
    assert output == losses + programs.child(design, reference.weights).text


@pytest.mark.slow
def test_generations_cut_anywhere_end_as_one_run_and_the_rate_stays_at_its_last():
    design = small(Network(recent=2), reads_lines=True, num_buckets=4)
    text = (TEXT * 2)[: 70 * 32 + 9].encode()
    reference = Reference(design)
    expected = "".join(reference.train(text)) + programs.child(design, reference.weights).text
    assert measurement.run_generations(design, text, 2, optimize=False) == expected


@pytest.mark.slow
def test_a_generation_that_learns_nothing_prints_itself():
    program = programs.trainer(design_of("bigram"), generations=True)
    assert run(program, b"#") == program.text


@pytest.mark.slow
def test_a_child_that_never_ends_a_line_still_stops():
    reference = Reference(design_of("bigram"))
    reference.weights["bias"][1] = 20 << 12
    assert run(programs.child(reference.design, reference.weights)) == reference.write()
    assert reference.write() == ("a" * LONGEST_LINE + "\n") * 30


def test_the_commands(tmp_path, monkeypatch, capsys):
    options = ["bigram", "-t", "hash-char:num_buckets=8", "--seed", "5", "--steps", "9"]
    brainfuck.main(["build", *options, "-o", str(tmp_path / "train.bf")])
    output = runner.run((tmp_path / "train.bf").read_text(), AS_SAVED, optimize=False)
    printed = []
    for more in ([], ["--child"]):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(AS_SAVED)))
        brainfuck.main(["reference", *options, *more])
        printed.append(capsys.readouterr().out)
    assert "".join(output.splitlines(keepends=True)[:-1]) == printed[0] != ""
    assert runner.run(output, b"", optimize=False) == printed[1]  # loss lines and all


@pytest.mark.slow
def test_measure_reports_a_run_and_notices_a_difference(tmp_path, monkeypatch, capsys, error_of):
    (tmp_path / "names.txt").write_text(TEXT)
    arguments = ["measure", "bigram", "--text", str(tmp_path / "names.txt"), "--steps", "640", "--stop-at", "3"]
    brainfuck.main(arguments)
    ours, in_64_bits = map(float, re.findall(r"([\d.]+) nats", capsys.readouterr().out))
    assert ours == pytest.approx(in_64_bits, abs=0.03)

    monkeypatch.setattr(Reference, "_update", lambda *arguments: None)
    with pytest.raises(SystemExit, match="not as expected, from line 2 on"):
        brainfuck.main(arguments)


def test_bad_input(error_of, tmp_path):
    build = ("build", "bigram", "-o", tmp_path / "train.bf")
    assert "must be exact or hash-char" in error_of(brainfuck, *build, "-t", "trigram")
    assert "num_buckets=256 or fewer" in error_of(brainfuck, *build, "-t", "hash-char")
    assert "seed must be" in error_of(brainfuck, *build, "--seed", -1)
    assert "folder that exists" in error_of(brainfuck, "build", "bigram", "-o", tmp_path / "no" / "train.bf")
    (tmp_path / "one.txt").write_text("emma\n")
    assert "too short" in error_of(brainfuck, "measure", "bigram", "--text", tmp_path / "one.txt")
    assert not (tmp_path / "train.bf").exists()
