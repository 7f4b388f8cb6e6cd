"""`torch.compile` and ONNX export, with the hashing inside the graph."""

import pytest
import torch

from tests.models import tiny
from tests.other_libraries import parts

pytestmark = pytest.mark.slow
# The oracle is the same model run eagerly, so these slow tests need no stock model as a control.
every_kind = pytest.mark.parametrize("kind", ["trigram", "hash-char", "packed"])
SEEN = parts.SENTENCES[7:9]
UNSEEN = ["né  世界 👩‍👩‍👧 \u0301x", "Straße: the owl went to Kristiansand's internationalization fair.", "a", ""]


@pytest.fixture(autouse=True)
def nothing_compiled_yet():
    torch.compiler.reset()


def lively(head, backbone, tokenizer):
    """With weights so large that a wrong bucket would show. A second layer would only take longer to compile."""
    model = tiny.model(head, backbone, tokenizer, parts.SIZES | {"num_hidden_layers": 1})
    for name, weight in model.named_parameters():
        if weight.ndim > 1 or name.endswith("space"):
            torch.nn.init.normal_(weight, std=0.2)
    return model


def inputs(tokenizer, texts):
    return dict(tiny.encode(tokenizer, texts, return_token_type_ids=False))


def close(found, expected):
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@every_kind
def test_a_compiled_classifier_gives_the_same_logits(kind):
    tokenizer = parts.make_tokenizer(kind)
    model = lively("sequence", "bert", tokenizer)
    compiled = torch.compile(model, dynamic=True)
    with torch.no_grad():
        for texts in (SEEN, UNSEEN):
            close(compiled(**inputs(tokenizer, texts)).logits, model(**inputs(tokenizer, texts)).logits)


@pytest.mark.parametrize(
    ("kind", "head"),
    [("trigram", "causal"), ("hash-char", "causal"), ("trigram", "masked"), ("packed", "token")],
)
def test_a_training_step_is_one_graph_with_the_same_gradients(kind, head):
    tokenizer = parts.make_tokenizer(kind)
    model = lively(head, "llama" if head == "causal" else "bert", tokenizer)
    batch = parts.with_labels(tokenizer, UNSEEN)
    batch["labels"][:, ::2] = -100
    if head == "token":
        batch["labels"].clamp_(max=1)
    results = []
    for run in (model, torch.compile(model, fullgraph=True, backend="aot_eager")):
        loss = run(**batch, use_cache=False).loss
        results.append([loss, *torch.autograd.grad(loss, list(model.parameters()))])
    close(*results)


@every_kind
def test_an_exported_classifier_runs_at_another_batch_size_and_length(kind, tmp_path):
    import onnxruntime

    tokenizer = parts.make_tokenizer(kind)
    model = lively("sequence", "bert", tokenizer)
    example = inputs(tokenizer, SEEN)
    shapes = {name: {0: "batch", 1: "length"} for name in example}
    torch.onnx.export(model, (), tmp_path / "model.onnx", kwargs=example, dynamic_shapes=shapes, verbose=False)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for texts in (UNSEEN, ["a"], [""]):
        batch = inputs(tokenizer, texts)
        [logits] = session.run(None, {name: values.numpy() for name, values in batch.items()})
        close(torch.from_numpy(logits), model(**batch).logits)
