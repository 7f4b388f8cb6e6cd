"""lm-eval's wrapper for transformers models."""

import pytest

from tests.other_libraries import parts

pytestmark = pytest.mark.other_library


def request(kind, *arguments):
    from lm_eval.api.instance import Instance

    return Instance(kind, doc={}, arguments=arguments, idx=0)


def test_any_text_gets_the_models_own_likelihood(kind, tmp_path):
    from lm_eval.models.huggingface import HFLM

    model, tokenizer = parts.language_model(kind, steps=60)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    wrapped = HFLM(str(tmp_path), device="cpu", batch_size=3)

    endings = [" went to Oslo today.", " xqzv jk Wfpl ggrmb.", " saw “Þingvellir” 世界"]
    found = [score for score, _ in wrapped.loglikelihood([request("loglikelihood", "the cat", end) for end in endings])]
    for ending, score in zip(endings, found, strict=True):
        batch = parts.with_labels(tokenizer, ["the cat" + ending])
        batch["labels"][:, : len(tokenizer.encode("the cat"))] = -100
        assert score == pytest.approx(-model(**batch, num_items_in_batch=1).loss.item(), rel=1e-4)
    english, gibberish, _ = found
    assert english > gibberish + 20

    until = {"until": ["Oslo", "Copenhagen", "Kraków", "Rome"], "max_gen_toks": 30}
    assert wrapped.generate_until([request("generate_until", "the cat went", until)]) == [" to "]


@pytest.mark.parametrize("ending", [" xqzv jk", " ЖЖЖЖ"])
def test_a_word_outside_a_closed_lexicon_gets_no_score(ending):
    from lm_eval.models.huggingface import HFLM

    model, tokenizer = parts.language_model("packed")
    with pytest.raises(RuntimeError, match="out of bounds"):
        HFLM(model, tokenizer=tokenizer, device="cpu").loglikelihood([request("loglikelihood", "the cat", ending)])
