import csv
import json
import runpy
import sys

import numpy as np
import pytest
import torch
import transformers

from tests.adapting.retrofitting.teachers import TEXTS, quickly, run, saved, sentence_folder, teacher, word_piece
from tests.commands import tokplug
from tests.corpora import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::hf_tokplug.adapting.report.AdaptationWarning")
LABELS = {0: "O", 1: "B-CITY", 2: "I-CITY"}


def opened(source, head="AutoModel"):
    return getattr(transformers, head).from_pretrained(source), transformers.AutoTokenizer.from_pretrained(source)


def sentence_transformer(source):
    return pytest.importorskip("sentence_transformers").SentenceTransformer(str(source), device="cpu")


@pytest.mark.many_cases
@pytest.mark.parametrize("kind", ["bert", "roberta"])
@pytest.mark.parametrize(("task", "head"), [("text", "Sequence"), ("token", "Token")])
def test_a_classifier_reloads_into_its_pipeline(kind, task, head, tmp_path):
    result = quickly(*teacher(kind, f"AutoModelFor{head}Classification", id2label=LABELS))
    result.save_pretrained(tmp_path, accept_loss=True)
    options = {"ignore_labels": []} if task == "token" else {}
    answers = transformers.pipeline(f"{task}-classification", model=str(tmp_path), **options)("Alice lost the card")
    logits = run(result.model, result.tokenizer, ["Alice lost the card"]).logits
    scores, labels = (logits if task == "text" else logits[0, 1:-1]).softmax(-1).max(-1)
    assert [answer.get("label") or answer["entity"] for answer in answers] == [LABELS[n] for n in labels.tolist()]
    assert [answer["score"] for answer in answers] == pytest.approx(scores.tolist(), abs=1e-5)
    assert json.loads((tmp_path / "retrofit_report.json").read_text()) == result.report


@pytest.mark.other_library
@pytest.mark.parametrize("pooling", ["mean_tokens", "cls_token", "max_tokens"])
def test_sentence_transformers_gives_the_vectors_that_the_report_measured(pooling, tmp_path):
    source = sentence_folder(tmp_path / "teacher", pooling)
    result = quickly(*opened(source), eval_texts=TEXTS[:20], num_buckets=64)
    result.save_pretrained(tmp_path / "student", accept_loss=True)
    ours, theirs = sentence_transformer(tmp_path / "student"), sentence_transformer(source)
    assert [type(module).__name__ for module in ours] == ["Transformer", "Pooling", "Dense", "Normalize"]
    assert torch.equal(ours[2].linear.weight, theirs[2].linear.weight)
    assert ours.max_seq_length == 24
    assert np.linalg.norm(ours.encode(" ".join(TEXTS))) == pytest.approx(1)

    del ours[2], theirs[2]  # the report measures before the dense layer
    cosine = (ours.encode(TEXTS[:20]) * theirs.encode(TEXTS[:20])).sum(1).mean()
    assert result.report["cosine"]["clean"] == pytest.approx(cosine, abs=1e-5)


@pytest.mark.other_library
def test_the_hashes_take_over_the_lower_casing_of_sentence_transformers(tmp_path):
    source = sentence_folder(tmp_path / "teacher", "mean_tokens", cased=True, do_lower_case=True)
    quickly(*opened(source)).save_pretrained(tmp_path / "student", accept_loss=True)
    np.testing.assert_allclose(*sentence_transformer(tmp_path / "student").encode(["The CARD", "the card"]), atol=1e-6)


def test_lower_casing_spares_the_special_tokens_and_the_callers_tokenizer(tmp_path):
    model, tokenizer = opened(sentence_folder(tmp_path, "cls_token", cased=True, do_lower_case=True))
    result = quickly(model, tokenizer, steps=0)
    ours = result.model.get_input_embeddings()(torch.tensor([result.tokenizer.cls_token_id]))
    assert torch.cosine_similarity(ours, model.get_input_embeddings().weight[None, tokenizer.cls_token_id]) > 0.99
    assert tokenizer.tokenize("Alice") == ["Alice"]


@pytest.mark.other_library
def test_the_dense_layer_and_the_prompts_of_an_earlier_model_are_replaced(tmp_path):
    earlier = sentence_transformer(sentence_folder(tmp_path / "earlier", "mean_tokens"))
    earlier[2].linear.weight.data.zero_()
    earlier.prompts, earlier.default_prompt_name = {"query": "query: "}, "query"
    earlier.save(str(tmp_path / "student"))  # as safetensors, which are read in preference to the teacher's file
    quickly(*opened(sentence_folder(tmp_path / "teacher", "mean_tokens")), steps=0).save_pretrained(
        tmp_path / "student", accept_loss=True
    )
    ours, theirs = (sentence_transformer(tmp_path / name) for name in ("student", "teacher"))
    assert torch.equal(ours[2].linear.weight, theirs[2].linear.weight)
    assert ours.default_prompt_name is None


@pytest.mark.other_library
def test_an_encoder_from_a_subfolder_is_replaced_by_its_student(tmp_path):
    source = sentence_folder(tmp_path / "teacher", "cls_token")
    (source / "0_Transformer").mkdir()
    for path in [path for path in source.glob("*.*") if path.name != "modules.json"]:
        path.rename(source / "0_Transformer" / path.name)
    (source / "modules.json").write_text((source / "modules.json").read_text().replace('""', '"0_Transformer"'))
    model = transformers.AutoModel.from_pretrained(source, subfolder="0_Transformer")
    quickly(model, word_piece(), steps=0).save_pretrained(tmp_path / "student", accept_loss=True)
    ours = sentence_transformer(tmp_path / "student")
    assert (type(ours.tokenizer).__name__, ours.max_seq_length) == ("TrigramTokenizer", 24)


IDENTITY = "torch.nn.modules.linear.Identity"


@pytest.mark.other_library
@pytest.mark.parametrize(
    "older",
    [{}, {"sentence_transformers": {"activation_fn": IDENTITY}}, {"sbert_ce_default_activation_function": IDENTITY}],
)
def test_a_cross_encoder_keeps_its_activation_function(older, tmp_path):
    cross_encoder = pytest.importorskip("sentence_transformers").CrossEncoder
    head = "AutoModelForSequenceClassification"
    source = str(saved(tmp_path / "teacher", *teacher(head=head, num_labels=1, **older)))
    if not older:
        cross_encoder(source, activation_fn=torch.nn.Identity(), device="cpu").save(source := str(tmp_path / "newer"))
    quickly(*opened(source, head), steps=0).save_pretrained(tmp_path / "student", accept_loss=True)
    pair = [("my sister lost", "the card")]
    ours, theirs = (cross_encoder(path, device="cpu").predict(pair) for path in (str(tmp_path / "student"), source))
    assert ours == pytest.approx(theirs, abs=0.02)


def test_the_length_is_kept_from_a_settings_file_with_an_older_name(tmp_path):
    source = sentence_folder(tmp_path / "teacher", "mean_tokens")
    (source / "sentence_bert_config.json").rename(source / "sentence_distilbert_config.json")
    quickly(*opened(source), steps=0).save_pretrained(tmp_path / "student", accept_loss=True)
    assert json.loads((tmp_path / "student/sentence_bert_config.json").read_text())["max_seq_length"] == 24


@pytest.mark.parametrize("subfolder", ["", "inner"])
def test_the_teachers_folder_is_never_written_over(subfolder, tmp_path):
    source = saved(tmp_path / subfolder, *teacher())
    result = quickly(transformers.AutoModel.from_pretrained(tmp_path, subfolder=subfolder), word_piece(), steps=0)
    with pytest.raises(FileExistsError, match="source's own folder"):
        result.save_pretrained(source, accept_loss=True)
    assert transformers.AutoConfig.from_pretrained(source).model_type == "bert"


def test_a_classifier_leaves_the_modules_of_its_encoder_behind(tmp_path):
    pair = opened(sentence_folder(tmp_path / "teacher", "lasttoken"), "AutoModelForSequenceClassification")
    quickly(*pair, steps=0).save_pretrained(tmp_path / "student", accept_loss=True)
    assert not (tmp_path / "student/modules.json").exists()


ENCODER = {"path": "", "type": "models.Transformer"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("modules.json", "{", "modules.json is damaged"),
        ("modules.json", "[{}]", "modules.json is damaged"),
        ("sentence_bert_config.json", "[]", "sentence_bert_config.json is damaged"),
        ("1_Pooling/config.json", "", "1_Pooling/config.json is damaged"),
        ("modules.json", json.dumps([ENCODER, {"path": "gone", "type": "models.Pooling"}]), "config.json is missing"),
        ("modules.json", json.dumps([ENCODER, {"path": "..", "type": "models.Dense"}]), "not a folder beside it"),
        ("modules.json", json.dumps([ENCODER, {"path": "1", "type": "models.SpladePooling"}]), "SpladePooling module"),
    ],
)
def test_modules_that_cannot_be_kept_are_refused_by_name(name, content, message, tmp_path):
    (sentence_folder(tmp_path, "cls_token") / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        quickly(*opened(tmp_path))


@pytest.mark.other_library
def test_a_plain_encoder_replaces_the_modules_of_an_earlier_model_with_mean_pooling(tmp_path):
    quickly(*opened(sentence_folder(tmp_path / "teacher", "cls_token"))).save_pretrained(
        tmp_path / "student", accept_loss=True
    )
    result = quickly(*teacher())
    result.save_pretrained(tmp_path / "student", accept_loss=True)
    expected = run(result.model, result.tokenizer, TEXTS[:1])[0].unique_consecutive(dim=1).mean(1)
    np.testing.assert_allclose(sentence_transformer(tmp_path / "student").encode(TEXTS[:1]), expected, atol=1e-5)


def test_a_teacher_whose_folder_is_gone_is_a_plain_encoder(tmp_path):
    pair = opened(sentence_folder(tmp_path / "teacher", "cls_token"))
    (tmp_path / "teacher").rename(tmp_path / "moved")
    with pytest.warns(UserWarning, match="is gone, so the model counts as mean-pooled"):
        assert quickly(*pair, steps=0).report["settings"]["pooling"] == "mean"


def test_a_pooling_that_cannot_be_trained_through_is_refused(tmp_path):
    with pytest.raises(ValueError, match="pools by lasttoken"):
        quickly(*opened(sentence_folder(tmp_path, "lasttoken")))


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def test_the_command_keeps_the_head_prints_the_report_and_overwrites_nothing(tmp_path):
    source = saved(tmp_path / "teacher", *teacher(head="AutoModelForSequenceClassification", id2label=LABELS))
    corpus = write_csv(tmp_path / "texts.csv", ["query"], zip(TEXTS[10:]))
    held_out = write_csv(tmp_path / "held_out.csv", ["query"], zip(TEXTS[:10]))
    command = ["retrofit", source, corpus, "--text-column", "query", "--steps", 2, "--num-buckets", 128]
    command += ["--accept-loss"]
    done = tokplug(*command, "-o", tmp_path / "out", "--eval", held_out, "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["texts"] == {"training": len(TEXTS) - 10, "held_out": 10}
    config = transformers.AutoConfig.from_pretrained(tmp_path / "out")
    assert (config.architectures, config.id2label) == (["HashedForSequenceClassification"], LABELS)

    assert "Pass --force" in tokplug(*command, "-o", tmp_path / "out").stderr
    (tmp_path / "model").mkdir()
    (tmp_path / "out/config.json").rename(tmp_path / "model/config.json")
    assert "already holds a model" in tokplug(*command, "-o", tmp_path / "model").stderr
    refused = tokplug(*command, "-o", source, "--force")
    assert refused.stderr == f"tokplug: {source} is the source's own folder. Save somewhere else.\n"


@pytest.mark.other_library
def test_the_recipe_prints_a_row_for_each_model(tmp_path, monkeypatch, capsys):
    pytest.importorskip("sentence_transformers")
    rows = [(text, "card" if "card" in text else "other") for text in TEXTS]
    (tmp_path / "wrong.tsv").write_text("recieved\treceived\n")
    (tmp_path / "general.txt").write_text("a giraffe on a volcano\n")
    command = [
        ROOT / "recipes/retrofit.py",
        write_csv(tmp_path / "train.csv", ["text", "label"], rows[50:]),
        write_csv(tmp_path / "test.csv", ["text", "label"], rows[:50]),
        tmp_path / "wrong.tsv",
        tmp_path / "general.txt",
        *["--model", saved(tmp_path / "teacher", *teacher()), "--steps", 3, "--num-buckets", 512],
    ]
    monkeypatch.setattr(sys, "argv", list(map(str, command)))
    runpy.run_path(sys.argv[0], run_name="__main__")
    table = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    assert len(table) == 5
    assert table[0][4] == "1.000 / 1.000"
    clean, edits, _ = table[-1][3].split(" / ")
    assert float(edits) >= float(clean) - 2  # among so few words, the corrector undoes nearly every edit


QUESTIONS = [f"{opening} {text}" for opening, text in zip(["Is it true that", "I heard"] * 200, TEXTS, strict=True)]


@pytest.mark.hub
def test_minilm_stays_a_normalised_sentence_transformer_and_gains_under_typos(tmp_path):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    result = quickly(*opened(name), QUESTIONS, num_buckets=4096, eval_texts=QUESTIONS[:16])
    result.save_pretrained(tmp_path, accept_loss=True)
    ours, theirs = (sentence_transformer(source).encode(QUESTIONS[:16]) for source in (tmp_path, name))
    cosine = result.report["cosine"]
    assert (ours * theirs).sum(1).mean() == pytest.approx(cosine["clean"], abs=1e-4)
    assert cosine["clean"] > 0.95
    assert cosine["typos"] > cosine["teacher_typos"] + 0.1


@pytest.mark.hub
def test_a_sentiment_classifier_still_tells_good_from_bad(tmp_path):
    pair = opened("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "AutoModelForSequenceClassification")
    quickly(*pair, num_buckets=8192, steps=0, eval_texts=TEXTS[:2]).save_pretrained(tmp_path, accept_loss=True)
    answers = transformers.pipeline("text-classification", model=str(tmp_path))(
        ["A wonderful film!", "A terrible film."]
    )
    assert [answer["label"] for answer in answers] == ["POSITIVE", "NEGATIVE"]
