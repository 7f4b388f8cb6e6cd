"""The 32-bit reference against floating point."""

import random

import numpy as np
import pytest

from collision_cost import table_for
from tests.recipes.integer_models.test_collision_cost import ALPHABET, cosine, float_gradient
from toy_models import arithmetic32 as rules
from toy_models.design32 import Design, alphabet_of
from toy_models.fixed_point import FINE_BITS
from toy_models.models import MODELS, examples
from toy_models.reference32 import Reference, letters_of
from toy_models.training import Learner

TEXT = "".join(f"{ALPHABET[start : start + 5]}\n" for start in random.Random(0).choices(range(1, 23), k=300))


def design_of(name, spec="exact"):
    buckets, table = table_for(spec, alphabet_of(MODELS[name]))
    return Design(MODELS[name], buckets, table["num_buckets"], seed=0)


def learner_like(reference):
    """The 64-bit model with the same weights."""
    design = reference.design
    learner = Learner(reference.network, design.buckets, design.num_buckets, design.seed)
    learner.weights = flat(reference.weights) << FINE_BITS - rules.WEIGHT_BITS
    return learner


def flat(arrays):
    return np.concatenate([array.ravel() for array in arrays.values()])


def test_the_models_have_their_sizes():
    assert [flat(design_of(name).initial_weights()).size for name in MODELS] == [756, 7_003, 10_251, 54_513]


def test_tables_agree_with_floating_point():
    values = np.arange(-10 << 18, 10 << 18, 3701)
    exact = np.tanh(values / 2**18)
    assert rules.TANH(values) / 64 == pytest.approx(exact, abs=0.025)
    assert rules.TANH_SLOPE(values) / 64 == pytest.approx(1 - exact**2, abs=0.04)
    scores = np.random.default_rng(0).integers(-3 << 18, 3 << 18, (50, 27))
    probabilities, log_total = rules.SYMBOL_SOFTMAX(scores)
    powers = np.exp(scores / 2**18)
    assert log_total / 2**18 == pytest.approx(np.log(powers.sum(1)), abs=0.04)
    assert probabilities / 4096 == pytest.approx(powers / powers.sum(1, keepdims=True), rel=0.07, abs=2e-4)


@pytest.mark.parametrize("spec", ["exact", "hash-char:num_buckets=4,scheme=independent"])
@pytest.mark.parametrize("name", MODELS)
def test_gradients_and_loss_follow_floating_point(name, spec):
    reference = Reference(design_of(name, spec))
    list(reference.train(TEXT[:320].encode()))
    contexts, targets = examples(TEXT[-120:], reference.design.alphabet, MODELS[name])
    learner = learner_like(reference)
    assert reference.loss(TEXT[-120:].encode()) == pytest.approx(learner.loss(contexts, targets), abs=0.01)

    gradients = reference.gradients(reference.forward(contexts), contexts, targets)
    gradient = flat({name: gradients[name] for name in reference.weights}) / len(targets) / 2**rules.GRADIENT_BITS
    expected = float_gradient(learner, contexts, targets)
    for places in learner.places.values():  # each array apart, or the large gradients would hide the small
        assert cosine(gradient[places], expected[places]) > 0.95
        assert np.linalg.norm(gradient[places]) == pytest.approx(np.linalg.norm(expected[places]), rel=0.1)


@pytest.mark.parametrize("name", ["bigram", "three-letter"])
def test_training_follows_momentum_in_floating_point(name):
    model = MODELS[name]._replace(steps=20)  # so that the rate falls at every step
    reference = Reference(Design(model, np.arange(27)[:, None], 27, seed=0))
    learner = learner_like(reference)
    start = learner.weights
    contexts, targets = examples(TEXT, ALPHABET, model)
    velocity = 0
    for step in range(20):
        batch = slice(32 * step, 32 * step + 32)
        velocity = velocity * 7 / 8 + float_gradient(learner, contexts[batch], targets[batch]) * (64 - step) / 64
        learner.weights = learner.weights - velocity * model.rate / 2**14 * 2**FINE_BITS
    list(reference.train(TEXT[:640].encode()))
    change = learner_like(reference).weights - start
    assert np.linalg.norm(change - (learner.weights - start)) < 0.05 * np.linalg.norm(change)


def test_what_is_read_of_a_text():
    text = "\ufeff\nEmma\r\n\r\n\nZoë-Jo 2\n\nava\0bob\n".encode()
    assert letters_of(design_of("bigram"), text) == "emma\nzojo\nava"
    assert letters_of(design_of("shakespeare"), text) == "\nEmma\n\n\nZo-Jo \n\nava"


def test_a_number_out_of_range_stops_the_reference():
    reference = Reference(design_of("three-letter"))
    reference.weights["bias"][0] = 100 << rules.WEIGHT_BITS
    with pytest.raises(ValueError, match="drives a unit's input out of its range"):
        list(reference.train(TEXT.encode()))
