"""sentence-transformers, on a saved base model."""

import datasets
import pytest
import torch

from tests.models import tiny
from tests.other_libraries import parts

pytestmark = pytest.mark.other_library


def test_it_loads_trains_and_reloads_with_the_same_vectors(kind, tmp_path):
    import sentence_transformers as library
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

    tokenizer = parts.make_tokenizer(kind)
    parts.make_model("base", "bert", tokenizer).save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    model = library.SentenceTransformer(str(tmp_path / "base"), device="cpu")
    animals = parts.ANIMALS[: len(parts.PLACES)]

    def matches():
        return model.similarity(model.encode(animals), model.encode(parts.PLACES)).argmax(1).tolist()

    assert matches() != [0, 1, 2, 3]
    pairs = datasets.Dataset.from_dict({"anchor": animals, "positive": parts.PLACES})
    arguments = library.SentenceTransformerTrainingArguments(**parts.training(str(tmp_path), max_steps=30))
    loss = MultipleNegativesRankingLoss(model)
    library.SentenceTransformerTrainer(model, arguments, train_dataset=pairs, loss=loss).train()
    assert matches() == [0, 1, 2, 3]

    model.save_pretrained(str(tmp_path / "trained"), create_model_card=False)
    reloaded = library.SentenceTransformer(str(tmp_path / "trained"), device="cpu")
    torch.testing.assert_close(reloaded.encode(parts.SENTENCES), model.encode(parts.SENTENCES))


@pytest.mark.parametrize("spelling", ["packed", "bytes"])
@pytest.mark.parametrize("pool_words", [True, False])
def test_words_weigh_alike_unless_the_model_was_saved_pooling_ids(spelling, pool_words, tmp_path):
    from sentence_transformers import SentenceTransformer

    tokenizer = tiny.tokenizer(spelling=spelling)
    base = tiny.enliven(tiny.model("base", "bert", tokenizer, pool_words=pool_words))
    base.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    texts = ["a internationalization sat", "Kristiansand, né"]
    found = SentenceTransformer(str(tmp_path), device="cpu").encode(texts, convert_to_tensor=True)
    for text, vector in zip(texts, found, strict=True):
        encoding = tiny.encode(tokenizer, text)
        states = base(**encoding).last_hidden_state[0]
        first_ids = [encoding.word_to_tokens(word).start for word in range(len(tokenizer.words(text)))]
        pooled = states[[0, *first_ids, -1]] if pool_words else states
        torch.testing.assert_close(vector, pooled.mean(0), atol=1e-5, rtol=1e-4)


def test_a_loss_that_runs_the_model_twice_gets_the_same_gradients(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import losses

    tokenizer = parts.make_tokenizer("trigram")
    tiny.enliven(parts.make_model("base", "bert", tokenizer)).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = SentenceTransformer(str(tmp_path), device="cpu").eval()
    gradients = []
    for loss in (losses.MultipleNegativesRankingLoss, losses.CachedMultipleNegativesRankingLoss):
        model.zero_grad()
        loss(model)([model.preprocess(parts.ANIMALS[:4]), model.preprocess(parts.PLACES)], None).backward()
        gradients.append([weight.grad.clone() for weight in model.parameters()])
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)
