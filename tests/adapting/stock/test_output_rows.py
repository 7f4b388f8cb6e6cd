import pytest
import torch

from hf_tokplug.adapting.stock.rows import output_rows
from hf_tokplug.adapting.stock.rows.output_rows import Examples, fit_output_rows

PIECES = [(0, 1), (0, 2), (3, 1, 2)]


def draw_examples(count, seed):
    """States with a shared component, and labels from a known head. Label -1 is one other token, whose logit is 0."""
    head = torch.randn(3, 6, generator=torch.Generator().manual_seed(0)) / 2
    generator = torch.Generator().manual_seed(seed)
    states = torch.randn(count, 6, generator=generator) + torch.tensor([4.0, 0, 0, 0, 0, 0])
    head[:, 0] = -0.4
    logits = torch.column_stack([torch.zeros(count), states @ head.T])
    labels = torch.multinomial(logits.softmax(1), 1, generator=generator)[:, 0] - 1
    return Examples(states, labels, torch.zeros(count), torch.ones(count)), head


def measure_loss(examples, rows):
    logits = torch.column_stack([examples.other_logits, examples.states @ rows.T])
    return torch.nn.functional.cross_entropy(logits, examples.labels + 1).item()


@pytest.mark.parametrize("max_logits", [10**8, 6000], ids=["all", "thinned"])
def test_the_rows_come_close_to_the_head_that_drew_the_labels(max_logits, monkeypatch):
    monkeypatch.setattr(output_rows, "_MAX_LOGITS", max_logits)
    (training, head), (unseen, _) = draw_examples(20_000, seed=1), draw_examples(5000, seed=2)
    rows = fit_output_rows(training, torch.zeros(0, 6), torch.zeros(3, 6), PIECES, lambda products: products, iter(()))
    assert measure_loss(unseen, rows) < measure_loss(unseen, head) + 0.01 < measure_loss(unseen, 0 * head) - 0.1


def test_the_correction_for_further_pieces_is_not_extrapolated_beyond_the_longest_token_in_the_texts():
    training, _ = draw_examples(2000, seed=1)
    pieces = [*PIECES, (4,) * 2, (4,) * 3, (4,) * 64]
    rows = fit_output_rows(training, torch.zeros(0, 6), torch.zeros(6, 6), pieces, lambda products: products, iter(()))
    assert torch.equal(rows[5], rows[4])
    assert not torch.equal(rows[4], rows[3])


def test_a_direction_that_only_other_text_uses_widely_does_not_make_new_tokens_likely_there():
    training, _ = draw_examples(2000, seed=1)
    other_states = draw_examples(500, seed=2)[0].states
    training.states[:, 1:3] /= 30

    def measure_largest_logit(known_states):
        rows = fit_output_rows(training, known_states, torch.zeros(3, 6), PIECES, lambda products: products, iter(()))
        return (other_states @ rows.T).max().item()

    assert measure_largest_logit(other_states) < 3 < measure_largest_logit(other_states[:0])
