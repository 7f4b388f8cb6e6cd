"""Quality on pretrained models, which tiny random ones cannot show. The runs are short, so the margins are wide."""

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from hf_tokplug import extend_vocabulary
from tests.corpora import data, records

pytestmark = [pytest.mark.hub, pytest.mark.filterwarnings("ignore::hf_tokplug.adapting.report.AdaptationWarning")]


def extend(name, auto_class, language, **options):
    texts = [record["text"] for record in records(data(f"ud_pud/{language}.jsonl"))]
    model, tokenizer = auto_class.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    return extend_vocabulary(model, tokenizer, texts[:200], eval_texts=texts[200:216], progress=False, **options)


def test_a_causal_model_reads_and_writes_its_new_tokens_and_keeps_its_english():
    result = extend("distilbert/distilgpt2", AutoModelForCausalLM, "rus", new_tokens=200, steps=30)
    bits, english = result.report["bits_per_byte"], result.report["general"]["bits_per_byte"]
    assert bits["after"] < 1.05 * bits["before"] < bits["untrained"]
    assert english["after"] < 1.01 * english["before"]

    prompt = result.tokenizer("Вчера в городе", return_tensors="pt")
    torch.manual_seed(0)
    written = result.model.generate(**prompt, do_sample=True, min_new_tokens=40, max_new_tokens=40)[0, -40:]
    assert (written >= 50257).float().mean() > 0.25


def test_an_encoder_decoder_fails_if_only_its_decoder_has_got_worse():
    report = extend("google-t5/t5-small", AutoModelForSeq2SeqLM, "deu", steps=0).report
    assert report["cosine"]["after"] > 0.75
    assert report["verdict"]["reasons"][0].startswith("The decoder copies your text in")
