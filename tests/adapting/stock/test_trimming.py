import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_tokplug import trim_vocabulary
from tests.adapting.stock.sources import ENGLISH, GERMAN, HINDI, KINDS, SEEN, outputs, source

pytestmark = pytest.mark.filterwarnings("ignore::hf_tokplug.adapting.report.AdaptationWarning")
TEXTS = ENGLISH[:3]
UNSEEN = [ENGLISH[0].removesuffix(" six."), GERMAN[0]]


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    model, tokenizer = source(request.param)
    return model, tokenizer, trim_vocabulary(model, tokenizer, iter(TEXTS), eval_texts=UNSEEN)


@pytest.mark.many_cases
def test_the_texts_keep_their_tokens_and_the_models_outputs(case):
    model, tokenizer, result = case
    assert (type(result.model), type(result.tokenizer)) == (type(model), type(tokenizer))
    assert len(result.model.get_input_embeddings().weight) == len(result.tokenizer) < len(tokenizer) - 30
    old_ids = tokenizer.convert_tokens_to_ids(result.tokenizer.convert_ids_to_tokens(range(len(result.tokenizer))))
    for text in TEXTS:
        assert result.tokenizer(text, TEXTS[0]).tokens() == tokenizer(text, TEXTS[0]).tokens()
        expected = outputs(model, tokenizer, text)
        expected = expected if model.get_output_embeddings() is None else expected[:, old_ids]
        torch.testing.assert_close(outputs(result.model, result.tokenizer, text), expected, atol=1e-5, rtol=0)


def test_other_text_decodes_as_before_and_gains_no_unknown_token(case):
    _, tokenizer, result = case

    @settings(max_examples=30)
    @given(st.lists(st.sampled_from(" ".join(SEEN + HINDI[:1]).split())).map(" ".join))
    def check(text):
        assert result.tokenizer.decode(result.tokenizer.encode(text)) == tokenizer.decode(tokenizer.encode(text))

    check()


def test_special_tokens_and_the_configurations_follow_the_new_numbers(case):
    model, tokenizer, result = case
    assert result.tokenizer.all_special_tokens == tokenizer.all_special_tokens
    for name in ("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id"):
        if (old := getattr(model.config, name, None)) is not None:
            new = getattr(result.model.config, name)
            assert result.tokenizer.convert_ids_to_tokens(new) == tokenizer.convert_ids_to_tokens(old)
    if tokenizer.pad_token:
        assert result.tokenizer(TEXTS, padding=True).tokens(1) == tokenizer(TEXTS, padding=True).tokens(1)


def test_the_report_measures_unseen_text(case):
    _, tokenizer, result = case
    report = result.report
    assert report["entries"] == {"before": len(tokenizer), "after": len(result.tokenizer)}
    assert report["ids_per_text"]["after"] == sum(len(result.tokenizer.encode(text)) for text in UNSEEN) / 2
    assert report["ids_per_text"]["after"] > report["ids_per_text"]["before"]
    assert report["same_tokens"] == 0.5
    assert "50.0%" in str(report)


@pytest.mark.parametrize("kind", ["gpt2", "bert"])
def test_held_out_texts_show_the_loss_and_still_keep_their_tokens(kind):
    model, tokenizer = source(kind)
    words = [word for word in dict.fromkeys(" ".join(GERMAN).split()) if len(word) > 6][:10]
    texts = [f"the {word}" for word in words]
    result = trim_vocabulary(model, tokenizer, texts)
    assert (result.report["texts"], result.report["same_tokens"], result.report["verdict"]["passed"]) == (1, 0, False)
    assert list(map(result.tokenizer.tokenize, texts)) == list(map(tokenizer.tokenize, texts))


@pytest.mark.parametrize("kind", ["gpt2", "bert"])
def test_a_failed_result_is_saved_only_on_request(kind, tmp_path):
    result = trim_vocabulary(*source(kind), TEXTS, eval_texts=GERMAN[:2])
    with pytest.raises(ValueError, match=r"Nothing was saved.*the limit of.*accept_loss=True"):
        result.save_pretrained(tmp_path / "out")
    assert not (tmp_path / "out").exists()
    result.save_pretrained(tmp_path / "out", accept_loss=True)
    assert (tmp_path / "out/model.safetensors").exists()


def test_the_trial_has_seen_no_copy_of_a_held_out_text(monkeypatch):
    monkeypatch.setattr("hf_tokplug.adapting.texts.MAX_TEXTS", 8)
    assert trim_vocabulary(*source("bert"), (ENGLISH + GERMAN) * 20, eval_texts=GERMAN[:5]).report["same_tokens"] == 0


def test_too_few_texts_get_no_verdict():
    report = trim_vocabulary(*source("bert"), TEXTS).report
    assert (report["verdict"]["passed"], report["same_tokens"]) == (None, None)
    assert "Give at least ten texts" in str(report)


def test_ids_that_generation_names_are_kept_and_renumbered():
    model, tokenizer = copy.deepcopy(source("gpt2"))
    rare = [
        index for index in tokenizer.encode(GERMAN[0]) if index > 300 and index not in tokenizer.encode(" ".join(TEXTS))
    ]
    model.generation_config.update(
        bad_words_ids=[rare[:2]], suppress_tokens=rare[2:3], sequence_bias=[[rare[3:4], 2.0]]
    )
    result = trim_vocabulary(model, tokenizer, TEXTS)
    new = result.tokenizer.convert_tokens_to_ids(tokenizer.convert_ids_to_tokens(rare[:4]))
    config = result.model.generation_config
    assert (config.bad_words_ids, config.suppress_tokens, config.sequence_bias) == ([new[:2]], new[2:3], [[new[3:], 2]])
    assert config.eos_token_id == result.tokenizer.eos_token_id != tokenizer.eos_token_id
    assert model.generation_config.bad_words_ids == [rare[:2]] != [new[:2]]


def test_a_chat_template_keeps_its_own_words():
    model, tokenizer = source("gpt2")
    trimmed = trim_vocabulary(model, tokenizer, ["!"]).tokenizer
    chat = [{"role": "user", "content": "!"}]
    tokens = [one.apply_chat_template(chat, return_dict=True).tokens() for one in (trimmed, tokenizer)]
    assert tokens[0] == tokens[1]
    assert len(trimmed.tokenize(ENGLISH[0])) > len(tokenizer.tokenize(ENGLISH[0]))


@pytest.mark.parametrize(
    "branch", ["{% if tools %}Die Bibliothek{% endif %}", "{% if documents %}{{ 'Die Bibliothek' }}{% endif %}"]
)
def test_a_chat_template_keeps_the_words_of_every_branch(branch):
    model, tokenizer = copy.deepcopy(source("gpt2"))
    without = trim_vocabulary(model, tokenizer, ["!"]).tokenizer
    tokenizer.chat_template = {"default": tokenizer.chat_template, "other": branch}
    trimmed = trim_vocabulary(model, tokenizer, ["!"]).tokenizer
    assert (
        trimmed.tokenize("Die Bibliothek") == tokenizer.tokenize("Die Bibliothek") != without.tokenize("Die Bibliothek")
    )


@pytest.mark.parametrize("kind", ["gpt2", "bert", "t5"])
def test_vocab_size(kind):
    model, tokenizer = source(kind)
    exact = trim_vocabulary(model, tokenizer, TEXTS).tokenizer
    roomy = trim_vocabulary(model, tokenizer, TEXTS, vocab_size=len(exact) + 25).tokenizer
    assert (len(roomy), roomy.tokenize(TEXTS[1])) == (len(exact) + 25, exact.tokenize(TEXTS[1]))
    assert len(roomy.tokenize(" ".join(SEEN))) < len(exact.tokenize(" ".join(SEEN)))

    with pytest.warns(UserWarning, match="leaves out"):
        tight = trim_vocabulary(model, tokenizer, TEXTS, vocab_size=len(exact) - 10)
    assert len(tight.tokenizer) == len(exact) - 10
    with pytest.raises(ValueError, match="vocab_size must be at least"):
        trim_vocabulary(model, tokenizer, TEXTS, vocab_size=20)
