"""With default settings, a language model is right or is refused."""

from pathlib import Path

import pytest
import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments, pipeline

from hf_tokplug import HashCharTokenizer, HashedConfig, TrigramTokenizer
from tests.models import tiny

RELEASES = Path(__file__).parents[1] / "release"
generative_heads = pytest.mark.parametrize("head", ["causal", "seq2seq"])
both_classes = pytest.mark.parametrize("tokenizer_class", [TrigramTokenizer, HashCharTokenizer])


def build(head, tokenizer, **options):
    """Unlike `tiny.model`, this asks for nothing."""
    torch.manual_seed(0)
    config = HashedConfig.for_tokenizer(tokenizer, tiny.backbone("t5" if head == "seq2seq" else "llama"), **options)
    return (tiny.HEADS | tiny.MORE_HEADS)[head].from_config(config).eval()


def train_one_step(model, folder, tokenizer=None, collator=None, **options):
    arguments = TrainingArguments(folder, max_steps=1, save_strategy="no", use_cpu=True, disable_tqdm=True, **options)
    rows = [{"input_ids": [2, 4, 3], "labels": [2, 4, 3]}]
    Trainer(model, arguments, collator, rows, processing_class=tokenizer).train()


@generative_heads
@pytest.mark.parametrize(
    ("kind", "setting", "request_"),
    [
        ("trigram", "closed_lexicon=True", {"closed_lexicon": True}),
        ("trigram", "closed_lexicon=True", {"lm_loss": "multi-label"}),
        ("hash-char", "max_code_point", {"max_code_point": 127}),
    ],
)
def test_a_closed_vocabulary_must_be_asked_for(head, kind, setting, request_):
    tokenizer = tiny.tokenizer(kind, special_tokens_pattern="bos")
    with pytest.raises(ValueError, match=f'spelling="bytes".*{setting}'):
        build(head, tokenizer)
    assert build(head, tokenizer, **request_).can_generate()


def test_a_checkpoint_of_another_head_must_ask_for_it_too(tmp_path):
    build("masked", tiny.tokenizer()).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="closed_lexicon=True"):
        AutoModelForCausalLM.from_pretrained(tmp_path)
    with pytest.raises(ValueError, match="tokenizer_appends_eos=False"):
        AutoModelForCausalLM.from_pretrained(tmp_path, closed_lexicon=True)
    model = AutoModelForCausalLM.from_pretrained(tmp_path, closed_lexicon=True, tokenizer_appends_eos=False)
    assert model.can_generate()


@pytest.mark.parametrize(
    ("folder", "setting"), [("model-sequence", "closed_lexicon"), ("model-base", "max_code_point")]
)
def test_an_older_encoder_has_not_asked_for_it(folder, setting):
    with pytest.raises(ValueError, match=setting):
        AutoModelForCausalLM.from_pretrained(RELEASES / "format_2" / folder)


@pytest.mark.many_cases
@both_classes
@pytest.mark.parametrize(("prompt", "ending"), [("it’s 5", " € for żubr"), ("we see", " the green 東京")])
def test_the_tokenizer_that_the_errors_name_writes_what_was_trained(tokenizer_class, prompt, ending):
    tokenizer = tokenizer_class(num_buckets=256, spelling="bytes", special_tokens_pattern="bos")
    model = build("causal", tokenizer)
    batch = tiny.encode(tokenizer, prompt + ending + tokenizer.eos_token)
    tiny.train(model, {**batch, "labels": batch["input_ids"]}, steps=60, rate=1e-2)
    written = model.generate(**tiny.encode(tokenizer, prompt), max_new_tokens=30)
    assert tokenizer.decode(written[0], skip_special_tokens=True) == prompt + ending


@pytest.mark.parametrize(("text", "code_point"), [("it’s", "2019"), ("żubr", "017C")])
def test_a_masked_character_model_refuses_a_label_beyond_a_limit_that_nobody_chose(text, code_point):
    tokenizer = tiny.tokenizer("hash-char")
    ids = tiny.encode(tokenizer, text)["input_ids"]
    with pytest.raises(ValueError, match=rf"U\+{code_point}.*max_code_point"):
        build("masked", tokenizer)(ids, labels=ids)
    assert build("masked", tokenizer, max_code_point=255)(ids, labels=ids).loss > 0


@both_classes
@pytest.mark.parametrize("options", [{}, {"special_tokens_pattern": "bos_eos"}, {"special_tokens_pattern": "eos"}])
def test_a_causal_model_refuses_a_tokenizer_that_ends_each_text(tokenizer_class, options, tmp_path):
    tokenizer = tokenizer_class(num_buckets=64, spelling="bytes", **options)
    with pytest.raises(ValueError, match='special_tokens_pattern="bos"'):
        build("causal", tokenizer)
    with pytest.raises(ValueError, match='special_tokens_pattern="bos"'):
        train_one_step(build("causal", tokenizer, tokenizer_appends_eos=False), tmp_path, tokenizer)


@both_classes
def test_prompts_that_are_padded_on_the_right_are_refused(tokenizer_class):
    tokenizer = tokenizer_class(num_buckets=64, spelling="bytes", special_tokens_pattern="bos")
    model = tiny.enliven(build("causal", tokenizer))
    with pytest.raises(ValueError, match='padding_side="left"'):
        model.generate(**tiny.encode(tokenizer, ["I", "we see the"]), max_new_tokens=3)
    in_batch = model.generate(**tiny.encode(tokenizer, ["I", "we see the"], padding_side="left"), max_new_tokens=3)
    alone = model.generate(**tiny.encode(tokenizer, "I"), max_new_tokens=3)
    assert in_batch[0, -3:].tolist() == alone[0, -3:].tolist()


@pytest.mark.parametrize("end_token", ["[SEP]", "<end>"])
def test_a_model_with_several_end_tokens_stops_at_each(end_token):
    options = {"spelling": "bytes", "special_tokens_pattern": "bos", "extra_special_tokens": ["<end>"]}
    tokenizer = tiny.tokenizer(**options)
    model = build("causal", tokenizer, eos_token_id=tokenizer.convert_tokens_to_ids(["[SEP]", "<end>"]))
    model.lm_head.bias.data[tokenizer.convert_tokens_to_ids(end_token)] = 100
    written = model.generate(**tiny.encode(tokenizer, "a cat"), max_new_tokens=3)
    assert tokenizer.decode(written[0]) == f"[CLS]a cat{end_token}"


@pytest.mark.parametrize("folder", ["format_1/model-causal", "format_2/model-causal-in-bytes"])
def test_a_model_that_was_saved_with_such_a_tokenizer_goes_on_from_its_prompt(folder):
    tokenizer = AutoTokenizer.from_pretrained(RELEASES / folder)
    generate = pipeline("text-generation", str(RELEASES / folder), tokenizer=tokenizer)
    [found] = generate("we see", max_new_tokens=3, do_sample=False, return_tensors=True)
    open_prompt = torch.tensor([tokenizer.encode("we see")[:-1]])
    assert found["generated_token_ids"] == generate.model.generate(open_prompt, max_new_tokens=3)[0].tolist()
    assert tokenizer.special_tokens_pattern == "cls_sep"


@pytest.mark.many_cases
@pytest.mark.parametrize("spelling", ["bytes", "packed"])
@pytest.mark.parametrize("whole_word_mask", [False, True])
@pytest.mark.filterwarnings("ignore:Random token replacement")
def test_the_stock_collator_hides_its_share_of_the_words(spelling, whole_word_mask):
    tokenizer = tiny.tokenizer(spelling=spelling, lexicon=["."])
    model = build("masked", tokenizer)
    words = "the internationalization of Copenhagen is unforgettable today and tomorrow too"
    collator = transformers.DataCollatorForLanguageModeling(
        tokenizer, whole_word_mask=whole_word_mask, mask_replace_prob=1.0, random_replace_prob=0.0, seed=0
    )
    batch = collator([tokenizer(words, return_offsets_mapping=whole_word_mask, return_special_tokens_mask=True)] * 200)
    shown = []
    model.embeddings.register_forward_pre_hook(lambda _, inputs: shown.append(inputs[0]))
    with torch.no_grad():
        model(**batch)
    assert (shown[0] == tokenizer.mask_token_id).sum() / (200 * 10) == pytest.approx(0.15, abs=0.025)


@pytest.mark.parametrize(
    ("kind", "spelling", "text", "column"),
    [("trigram", "bytes", "wolf", 2), ("hash-char", "bytes", "世", 2), ("trigram", "packed", "hippopotamus", 1)],
)
def test_a_partly_masked_word_without_labels_is_refused(kind, spelling, text, column):
    tokenizer = tiny.tokenizer(kind, spelling=spelling)
    model = build("masked", tokenizer)
    ids = tiny.encode(tokenizer, f"{text}[MASK]{text}")["input_ids"]
    model(ids)
    ids[0, column] = tokenizer.mask_token_id
    with pytest.raises(ValueError, match="compute_loss_func"):
        model(ids)


@pytest.mark.parametrize(("head", "spelling"), [("masked", "bytes"), ("masked", "packed"), ("causal", "packed")])
def test_label_smoothing_is_refused_where_the_model_needs_the_labels(head, spelling, tmp_path):
    model = tiny.model(head, "llama", tiny.tokenizer(spelling=spelling))
    with pytest.raises(ValueError, match="cannot use label_smoothing_factor"):
        train_one_step(model, tmp_path, label_smoothing_factor=0.1)


@pytest.mark.parametrize("is_in_collator", [False, True])
@pytest.mark.parametrize(
    ("other", "message"),
    [({"lexicon": [" dog"]}, "its lexicon"), ({"extra_special_tokens": ["<b>", "<a>"]}, "'<a>' has the id 5")],
)
def test_trainer_refuses_another_tokenizer_before_it_trains(other, message, is_in_collator, tmp_path):
    own = {"extra_special_tokens": ["<a>", "<b>"]}
    model = build("masked", tiny.tokenizer(**own))
    model.register_forward_pre_hook(lambda *_: pytest.fail("Training has begun."))
    tokenizer = tiny.tokenizer(**own | other)
    collator = transformers.DataCollatorWithPadding(tokenizer)
    with pytest.raises(ValueError, match=message):
        train_one_step(model, tmp_path, None if is_in_collator else tokenizer, collator)


def test_trainer_records_tokens_that_were_added_after_the_model_was_made(tmp_path):
    tokenizer = tiny.tokenizer()
    model = build("masked", tokenizer)
    tokenizer.add_tokens(["<a>", "<b>"])
    train_one_step(model, tmp_path, tokenizer)
    model.save_pretrained(tmp_path)
    tiny.tokenizer(extra_special_tokens=["<b>", "<a>"]).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="'<a>' has the id 5"):
        AutoTokenizer.from_pretrained(tmp_path)


@both_classes
def test_a_stock_tokenizer_class_cannot_open_a_hashed_folder(tokenizer_class, tmp_path):
    tokenizer_class().save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="needs hf_tokplug"):
        transformers.BertTokenizer.from_pretrained(tmp_path)
