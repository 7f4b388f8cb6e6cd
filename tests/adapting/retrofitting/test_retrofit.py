import copy
import json
import random

import pytest
import torch
import transformers
from torch.nn.functional import cosine_similarity

from hf_tokplug import TrigramTokenizer, retrofit
from hf_tokplug.adapting.retrofitting.reading import Reader
from tests.adapting.retrofitting.teachers import TEXTS, UNSEEN_WORDS, quickly, run, teacher, word_piece

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::hf_tokplug.adapting.report.AdaptationWarning")]
SEQUENCE, TOKEN = "AutoModelForSequenceClassification", "AutoModelForTokenClassification"


def table(result):
    return result.model.get_input_embeddings().weight


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "electra", "modernbert"])
@pytest.mark.parametrize("head", ["AutoModel", SEQUENCE, TOKEN])
def test_the_student_keeps_the_teachers_weights_and_follows_it(kind, head):
    model, tokenizer = teacher(kind, head, **{"embedding_size": 16} if kind == "electra" else {})
    result = quickly(model, tokenizer)
    kept, original = result.model.base_model.backbone.state_dict(), model.state_dict()
    assert all(torch.equal(weight, original[name]) for name, weight in kept.items())
    assert all("pooler" in name or "embeddings" in name for name in original.keys() - kept.keys())
    assert all(weight.requires_grad and weight.grad is None for weight in result.model.parameters())
    assert not result.model.training

    text = ["my sister lost the card today."]  # each word is one piece and one id
    ours, theirs = run(result.model, result.tokenizer, text)[0], run(model, tokenizer, text)[0]
    assert cosine_similarity(ours.flatten(), theirs.flatten(), dim=0) > 0.9


def test_distilling_gains_on_least_squares_which_gains_on_the_teacher_under_typos():
    fitted, distilled = (quickly(*teacher(), steps=steps).report["centred_cosine"] for steps in (0, 120))
    assert fitted["teacher_typos"] + 0.1 < fitted["typos"] < distilled["typos"]
    assert fitted["clean"] < distilled["clean"]


@pytest.mark.parametrize("steps", [3, 10**6])
def test_a_distillation_that_harms_is_stopped_and_undone(steps, monkeypatch):
    fitted, helped = quickly(*teacher(), steps=0), quickly(*teacher(), steps=30)
    monkeypatch.setattr("hf_tokplug.adapting.retrofitting.imitation.LEARNING_RATE", 10)
    monkeypatch.setattr("hf_tokplug.adapting.distillation.CHECK_EVERY", 5)
    harmed = quickly(*teacher(), steps=steps)
    assert torch.equal(table(harmed), table(fitted))
    assert harmed.report["cosine"] == fitted.report["cosine"]
    assert [result.report["distilled"] for result in (fitted, helped, harmed)] == [False, True, False]
    assert ["did not help" in str(result.report) for result in (fitted, helped, harmed)] == [False, False, True]


def test_words_that_only_the_vocabulary_has_keep_their_vectors():
    model, tokenizer = teacher()
    result = quickly(model, tokenizer, steps=20)
    ids = [result.tokenizer.encode(f" {word}", add_special_tokens=False)[0] for word in UNSEEN_WORDS]
    theirs = model.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids(UNSEEN_WORDS)]
    assert cosine_similarity(result.model.get_input_embeddings()(torch.tensor(ids)), theirs).min() > 0.95


@pytest.mark.parametrize("head", ["AutoModel", SEQUENCE, TOKEN])
def test_a_student_in_bytes_has_small_ids_and_the_packed_ones_table(head, tmp_path):
    model, tokenizer = teacher(head=head)
    packed = quickly(model, tokenizer, steps=0)
    in_bytes = quickly(model, tokenizer, steps=0, spelling="bytes")
    torch.testing.assert_close(table(in_bytes), table(packed))

    distilled = quickly(model, tokenizer, steps=30, spelling="bytes")
    assert distilled.report["distilled"]
    distilled.save_pretrained(tmp_path, accept_loss=True)
    loaded = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert loaded.tokenize("my sister zq") == ["my", "▁sister", " @@", "z@@", "q</w>"]
    text = ["my sister lost the card today."]
    ours = run(getattr(transformers, head).from_pretrained(tmp_path), loaded, text)[0]
    assert cosine_similarity(ours.flatten(), run(model, tokenizer, text)[0].flatten(), dim=0) > 0.9


def test_the_caller_finds_everything_as_it_was():
    model, tokenizer = teacher(head=SEQUENCE)
    model.train()
    weights, config, rust = copy.deepcopy(model.state_dict()), model.config.to_dict(), tokenizer._tokenizer.to_str()
    generators = torch.get_rng_state(), random.getstate()
    result = quickly(model, tokenizer)
    for weight in result.model.parameters():
        weight.data.zero_()
    assert all(torch.equal(weight, weights[name]) for name, weight in model.state_dict().items())
    assert model.training
    assert all(weight.requires_grad and weight.grad is None for weight in model.parameters())
    assert (model.config.to_dict(), tokenizer._tokenizer.to_str()) == (config, rust)
    assert torch.equal(torch.get_rng_state(), generators[0])
    assert random.getstate() == generators[1]


def test_the_seed_decides_the_table():
    first, again, other = (quickly(*teacher(), seed=seed) for seed in (1, 1, 2))
    assert torch.equal(table(first), table(again))
    assert first.report == again.report
    assert not torch.equal(table(first), table(other))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_trains_although_the_caller_has_gradients_off(mode):
    pair = teacher()
    with mode():
        inside = quickly(*pair)
    assert torch.equal(table(inside), table(quickly(*pair)))


def test_a_half_precision_teacher_gives_a_half_precision_student():
    model, tokenizer = teacher()
    result = quickly(model.to(torch.bfloat16), tokenizer)
    assert run(result.model, result.tokenizer, TEXTS[:2])[0].dtype == torch.bfloat16
    assert result.report["cosine"]["clean"] > 0.95


@pytest.mark.parametrize("cased", [False, True])
def test_case_matters_to_the_student_only_if_it_does_to_the_teacher(cased):
    tokenizer = quickly(*teacher(tokenizer=word_piece(cased)), steps=0).tokenizer
    assert (tokenizer.fingerprint("ALICE") != tokenizer.fingerprint("alice")) == cased


@pytest.mark.parametrize("strips", [True, False])
def test_accents_matter_to_the_student_only_if_they_do_to_the_teacher(strips):
    result = quickly(*teacher(tokenizer=word_piece(strip_accents=strips)), steps=0)
    for texts in (["café naïve", "cafe naive"], ["Ångström", "angstrom"]):
        accented, plain = (run(result.model, result.tokenizer, [text])[0][0, 0] for text in texts)
        assert torch.allclose(accented, plain) == strips


def test_special_tokens_length_and_token_types_carry_over():
    model, tokenizer = teacher(tokenizer=word_piece(extra_special_tokens=["<query>"]))
    result = quickly(model, tokenizer)
    pair = ["<query> the card"], ["my [MASK] lost"]
    ours, theirs = result.tokenizer(*pair), tokenizer(*pair)
    assert [token.lstrip("▁") for token in ours.tokens()] == theirs.tokens()
    assert ours["token_type_ids"] == theirs["token_type_ids"]
    assert result.tokenizer.model_max_length == 48
    states = run(result.model, result.tokenizer, *pair)[0], run(model, tokenizer, *pair)[0]
    assert cosine_similarity(*states, dim=-1).min() > 0.9


@pytest.mark.parametrize("token", ["[E1]", "covid-19"])
def test_an_added_token_stays_whole_and_keeps_its_vector(token):
    tokenizer = word_piece()
    tokenizer.add_tokens([token])
    model, _ = teacher(tokenizer=tokenizer)
    result = quickly(model, tokenizer, steps=0)
    (index,) = result.tokenizer.encode(token, add_special_tokens=False)
    ours = result.model.get_input_embeddings()(torch.tensor([index]))
    assert cosine_similarity(ours, model.get_input_embeddings().weight[-1:]) > 0.99
    assert len(result.tokenizer.encode(f"the {token} card")) == len(tokenizer.encode(f"the {token} card"))


def test_a_roberta_keeps_its_tokens_and_its_two_unused_positions():
    tokenizer = quickly(*teacher("roberta"), steps=0).tokenizer
    assert tokenizer("a <mask>").tokens() == ["<s>", "a", "<mask>", "</s>"]
    assert (tokenizer.pad_token, tokenizer.model_max_length) == ("<pad>", 64)
    assert "token_type_ids" not in tokenizer("a")


def test_long_odd_and_foreign_texts_are_learnt_from():
    texts = [" ".join(TEXTS[start : start + 20]) for start in range(20)]
    texts += ["東京の銀行口座", "a\x00b \ud800", " two  spaces\n\n", "x" * 500, "\u200b", "[SEP] [MASK]", "น้ำดื่มสะอาด"]
    result = quickly(*teacher(head=TOKEN), iter(texts), eval_texts=[f"{text} " for text in texts], steps=12)
    assert table(result).isfinite().all()
    assert result.report["cosine"]["clean"] > 0.8


def test_text_without_spaces_gets_a_position_for_each_character():
    texts = ["".join(random.Random(seed).sample("东京银行口座转账卡片", 6)) for seed in range(30)]
    assert quickly(*teacher(), texts, steps=0).tokenizer.words("银行") == ["银", "行"]
    assert quickly(*teacher(), steps=0).tokenizer.words("in 2016") == ["in", "2016"]


@pytest.mark.parametrize(("kind", "head"), [("bert", "AutoModelForMaskedLM"), ("electra", "AutoModelForPreTraining")])
def test_a_pretraining_model_gives_its_encoder(kind, head):
    assert type(quickly(*teacher(kind, head), steps=0).model).__name__ == "HashedModel"


@pytest.mark.parametrize(("option", "value"), [("truncation_side", "left"), ("split_special_tokens", True)])
def test_a_tokenizers_option_carries_over_and_does_not_mislead_the_fit(option, value, tmp_path):
    long = [" ".join(TEXTS[start : start + 12]) for start in range(4)]
    pairs = (teacher(head=TOKEN, tokenizer=word_piece(**options), num_labels=20) for options in ({}, {option: value}))
    usual, result = (quickly(*pair, eval_texts=long) for pair in pairs)
    assert result.report == usual.report
    result.save_pretrained(tmp_path, accept_loss=True)
    assert getattr(transformers.AutoTokenizer.from_pretrained(tmp_path), option) == value


def test_progress_goes_to_standard_error(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    retrofit(*teacher(), TEXTS, num_buckets=256, steps=2)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "Distilling" in printed.err


class TestReport:
    def test_its_figures_are_those_that_a_user_would_measure(self):
        model, tokenizer = teacher(head=SEQUENCE, num_labels=40)
        held_out = TEXTS[:30]
        result = quickly(model, tokenizer, eval_texts=held_out, num_buckets=48)
        report, vectors, labels = result.report, [], []
        for side, its_tokenizer in ((result.model, result.tokenizer), (model, tokenizer)):
            inputs = [its_tokenizer(text, return_tensors="pt") for text in held_out]
            states = [side.base_model(**one)[0][0].detach() for one in inputs]
            # The student repeats a word's vector for each of its ids, and a word counts once.
            vectors.append(torch.stack([one.unique_consecutive(dim=0).mean(0) for one in states]))
            labels.append(run(side, its_tokenizer, held_out).logits.argmax(1))
        centred = [side - vectors[1].mean(0) for side in vectors]

        assert report["cosine"]["clean"] == pytest.approx(cosine_similarity(*vectors).mean().item(), abs=1e-5)
        assert report["centred_cosine"]["clean"] == pytest.approx(cosine_similarity(*centred).mean().item(), abs=1e-5)
        assert report["agreement"]["clean"] == pytest.approx((labels[0] == labels[1]).float().mean().item())
        assert report["texts"] == {"training": len(TEXTS) - 30, "held_out": 30}
        assert report["table_bytes"] == {"student": 49 * 32 * 4, "teacher": len(tokenizer) * 32 * 4}
        assert report["positions"] == {
            "student": sum(len(result.tokenizer.words(text)) + 2 for text in held_out) / 30,
            "teacher": sum(map(len, tokenizer(held_out)["input_ids"])) / 30,
        }
        assert json.loads(json.dumps(report)) == report
        assert f"{report['cosine']['typos']:.3f}" in str(report)

    @pytest.mark.parametrize(
        ("options", "measure"),
        [({"num_labels": 1}, "correlation"), ({"problem_type": "multi_label_classification"}, "same labels")],
    )
    def test_agreement_suits_the_head(self, options, measure):
        result = quickly(*teacher(head=SEQUENCE, **options))
        assert result.report["agreement"]["measure"] == measure
        assert result.report["agreement"]["clean"] > 0.7
        assert result.model.config.problem_type == options.get("problem_type")

    def test_long_texts_are_read_a_few_at_a_time_to_the_same_figures(self, monkeypatch):
        options = {"steps": 0, "eval_texts": [" ".join(TEXTS[start : start + 9]) for start in range(7)]}
        together, sizes, read = quickly(*teacher(head=TOKEN), **options).report, [], Reader.run_teacher
        monkeypatch.setattr("hf_tokplug.adapting.retrofitting.report._IDS_AT_ONCE", 2 * 48)
        monkeypatch.setattr(Reader, "run_teacher", lambda self, texts: sizes.append(len(texts)) or read(self, texts))
        apart = quickly(*teacher(head=TOKEN), **options).report
        assert max(sizes) == 2
        for key in ("cosine", "centred_cosine", "agreement", "positions"):
            assert apart[key] == pytest.approx(together[key], abs=1e-5)

    def test_it_warns_of_drift_and_only_then(self):
        with pytest.warns(UserWarning, match="Rebuild any index") as caught:
            report = quickly(*teacher(), num_buckets=8).report
        assert report["warnings"] == [str(warning.message) for warning in caught]
        assert "Warning: The vectors have drifted" in str(report)
        plain = [text for text in TEXTS if not any(len(word) > 8 for word in text.split())]
        assert quickly(*teacher(), plain, steps=30).report["warnings"] == [
            "The embeddings are no smaller than the teacher's. Choose fewer buckets."
        ]


@pytest.mark.parametrize(
    ("kind", "head", "options", "message"),
    [
        ("gpt2", "AutoModelForCausalLM", {}, "is a decoder"),
        ("llama", SEQUENCE, {}, "is a decoder"),
        ("bert", "AutoModel", {"is_decoder": True}, "is a decoder"),
        ("t5", "AutoModel", {"d_ff": 32}, "is an encoder-decoder"),
        ("bert", "AutoModelForQuestionAnswering", {}, "Pass model.base_model"),
        ("ibert", "AutoModel", {}, "is a QuantEmbedding"),
        ("bert", "AutoModel", {"vocab_size": 20}, "The tokenizer is not the model's"),
    ],
)
def test_an_unsuitable_model_is_refused(kind, head, options, message):
    with pytest.raises(ValueError, match=message):
        quickly(*teacher(kind, head, **options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"texts": []}, "Too little text"),
        ({"texts": TEXTS[:5] * 100}, "Too little text"),
        ({"eval_texts": TEXTS}, "Too little text"),
        ({"eval_texts": [" "]}, "eval_texts holds no text"),
        ({"steps": -1}, "steps must be"),
        ({"seed": 2**64}, "seed must be"),
        ({"num_buckets": 0}, "num_buckets must be"),
    ],
)
def test_unsuitable_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        quickly(*teacher(), **options)


def test_a_model_with_damaged_weights_is_not_taken_for_a_decoder():
    model, tokenizer = teacher()
    model.encoder.layer[0].output.dense.weight.data[0, 0] = torch.nan
    with pytest.raises(ValueError, match="NaN"):
        quickly(model, tokenizer)


def test_arguments_of_the_wrong_kind_are_refused():
    model, tokenizer = teacher()
    with pytest.raises(TypeError, match="must be a transformers model"):
        quickly("bert-base-uncased", tokenizer)
    for other in (transformers.ByT5Tokenizer(), TrigramTokenizer()):
        with pytest.raises(TypeError, match="must be the model's own"):
            quickly(model, other)
    with pytest.raises(ValueError, match="hashed one already"):
        quickly(quickly(model, tokenizer, steps=0).model, tokenizer)
