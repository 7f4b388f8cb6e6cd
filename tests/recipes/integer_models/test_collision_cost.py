import json
import random
import string
import sys

import numpy as np
import pytest
import torch

import collision_cost
from tests.corpora import data
from tests.processes import run
from toy_models import fixed_point
from toy_models.fixed_point import FINE_ONE, ONE
from toy_models.training import Learner

ALPHABET = "\n" + string.ascii_lowercase
NARROW = "hash-char:num_buckets=4,scheme={}"


@pytest.fixture
def names(tmp_path):
    """Runs of the alphabet, so that a letter tells much about the next."""
    starts = random.Random(0).choices(range(1, 23), k=300)
    (tmp_path / "names.txt").write_text("\n".join(ALPHABET[start : start + 5] for start in starts))
    return tmp_path / "names.txt"


def float_gradient(learner, contexts, targets):
    """The network once more, in torch, which works out the gradient."""
    network, flat = learner.network, torch.tensor(learner.weights / FINE_ONE, requires_grad=True)
    weights, contexts = {name: flat[places] for name, places in learner.places.items()}, torch.tensor(contexts)
    total = weights["bias"] + sum(weights[f"recent_{n}"][contexts[:, -n]] for n in range(1, network.recent + 1))
    if network.span:
        query = weights["query"][contexts[:, -1:]] + weights["query_bias"]
        keys, values = (weights[name][contexts] + weights[f"{name}_place"] for name in ("key", "value"))
        total = total + torch.nn.functional.scaled_dot_product_attention(query, keys, values)[:, 0]
    if network.units:
        total = total.tanh() @ weights["output"] + weights["output_bias"]
    torch.nn.functional.cross_entropy(total, torch.tensor(targets)).backward()
    return flat.grad.numpy()


def update_and_float_update(learner, contexts, targets, rate):
    batch, before = learner.next_batch(len(targets)), learner.weights.copy()
    expected = -float_gradient(learner, contexts[batch], targets[batch]) * rate / ONE
    learner.velocity[:] = 0
    learner.learn(contexts, targets, rate)
    return (learner.weights - before) / FINE_ONE, expected


def cosine(a, b):
    return np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b))


@pytest.mark.many_cases
@pytest.mark.parametrize("spec", ["exact", NARROW.format("independent")])
@pytest.mark.parametrize("name", collision_cost.MODELS)
@pytest.mark.parametrize("seed", range(3))
def test_updates_follow_the_floating_point_gradient(names, name, spec, seed):
    model, (buckets, table) = collision_cost.MODELS[name], collision_cost.table_for(spec, ALPHABET)
    contexts, targets = collision_cost.examples(names.read_text(), ALPHABET, model)
    learner = Learner(model.network, buckets, table["num_buckets"], seed)
    for _ in range(20):
        learner.learn(contexts, targets, model.rate)
    update, expected = update_and_float_update(learner, contexts, targets, model.rate)
    for places in learner.places.values():  # each array apart, or the large gradients would hide the small
        assert cosine(update[places], expected[places]) > 0.999
    assert np.linalg.norm(update) == pytest.approx(np.linalg.norm(expected), rel=0.01)


@pytest.mark.many_cases
@pytest.mark.parametrize("name", ["bigram", "three-letter", "attention"])
def test_updates_follow_the_floating_point_gradient_on_real_names(name):
    model = collision_cost.MODELS[name]
    contexts, targets = collision_cost.examples(data("text/names.txt").read_text(), ALPHABET, model)
    for seed in range(3):
        learner = Learner(model.network, np.arange(27)[:, None], 27, seed)
        for _ in range(300):
            learner.learn(contexts, targets, model.rate)
        assert cosine(*update_and_float_update(learner, contexts, targets, model.rate)) > 0.999


def test_tables_agree_with_floating_point():
    values = np.arange(-10 * ONE, 10 * ONE, 37)
    assert fixed_point.tanh(values) / ONE == pytest.approx(np.tanh(values / ONE), abs=3e-4)
    scores = np.random.default_rng(0).integers(-3 * ONE, 3 * ONE, (50, 27))
    probabilities = fixed_point.softmax(scores)
    expected = torch.tensor(scores / ONE).log_softmax(1).numpy()
    assert probabilities / FINE_ONE == pytest.approx(np.exp(expected), rel=2e-3)
    assert fixed_point.negative_log(probabilities) / ONE == pytest.approx(-expected, abs=3e-3)


def test_the_models_have_their_sizes_and_more_context_helps(rows_of, names):
    rows = rows_of(collision_cost, "--text", names, "-t", "exact", "--seeds", 1)
    assert [row["weights"] for row in rows] == [756, 7_003, 10_251]
    assert rows[2]["loss"] < rows[1]["loss"] < rows[0]["loss"] < np.log(27) / 2
    assert all(row["sample"] for row in rows)
    shakespeare = Learner(collision_cost.MODELS["shakespeare"].network, np.arange(65)[:, None], 65, seed=0)
    assert len(shakespeare.weights) == 54_513


def test_collisions_cost_more_under_canine(rows_of, names):
    specs = ("exact", NARROW.format("independent"), NARROW.format("canine"))
    rows = rows_of(collision_cost, "--text", names, "--models", "three-letter", "--seeds", 1, "-t", *specs)
    assert [row["distinct_characters"] for row in rows] == [27, 27, 4]
    assert max(rows[0]["loss"], rows[1]["loss"]) < rows[2]["loss"] - 1


def test_a_name_is_predicted_without_the_names_before_it():
    contexts, targets = collision_cost.examples("ab\nc\n", ALPHABET, collision_cost.MODELS["three-letter"])
    assert contexts.tolist() == [[0, 0, 0], [0, 0, 1], [0, 1, 2], [0, 0, 0], [0, 0, 3]]
    assert targets.tolist() == [1, 2, 0, 3, 0]


@pytest.mark.slow
def test_a_run_stopped_here_and_resumed_in_another_process_ends_the_same(rows_of, names, tmp_path):
    options = ("--text", names, "--models", "attention", "-t", NARROW.format("independent"), "--seeds", 2)
    (whole,) = rows_of(collision_cost, *options)
    options += ("--checkpoints", tmp_path / "saved")
    (stopped,) = rows_of(collision_cost, *options, "--stop-at", 70)
    assert (stopped["steps"], whole["steps"]) == (70, 300)
    assert stopped["checksum"] != whole["checksum"]

    done = run(
        sys.executable,
        collision_cost.__file__,
        *options,
        "--quick",
        "--json",
        tmp_path / "b.json",
    )
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "b.json").read_text())["rows"] == [whole]
    assert rows_of(collision_cost, *options, "--stop-at", 1) == [whole]  # only if it reads the finished checkpoints

    next((tmp_path / "saved").iterdir()).write_bytes(b"PK")
    with pytest.raises(SystemExit, match="is damaged"):
        rows_of(collision_cost, *options)


def test_bad_input(error_of, names, tmp_path):
    assert "must be exact or hash-char" in error_of(collision_cost, "--text", names, "-t", "exact", "trigram")
    (tmp_path / "one.txt").write_text("emma\n")
    assert "too short" in error_of(collision_cost, "--text", tmp_path / "one.txt")


def test_a_sampled_name_keeps_its_spaces_and_the_table_tells_the_steps(rows_of, tmp_path, capsys):
    (tmp_path / "names.txt").write_text("jo beth\n" * 20)
    options = ("--models", "three-letter", "-t", "exact", "--seeds", 1, "--stop-at", 277)
    (row,) = rows_of(collision_cost, "--text", tmp_path / "names.txt", *options)
    assert "jo beth, " in row["sample"]
    assert "| 277 " in capsys.readouterr().out
