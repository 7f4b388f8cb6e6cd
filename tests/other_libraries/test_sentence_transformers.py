"""sentence-transformers, on a saved base model."""

import datasets
import pytest
import torch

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
