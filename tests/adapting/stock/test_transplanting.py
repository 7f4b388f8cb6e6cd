import copy
import json

import pytest
import torch
import transformers

from hf_tokplug import TrigramTokenizer, train_tokenizer, transplant_vocabulary
from hf_tokplug.cli import vocabulary as commands
from hf_tokplug.corpus.reader import SAMPLE
from tests.adapting.stock.sources import ENGLISH, GERMAN, RUSSIAN, SEEN, SIZES, byte_level, outputs, source

pytestmark = pytest.mark.filterwarnings("ignore::hf_tokplug.adapting.report.AdaptationWarning")
CHAT = [{"role": "user", "content": ENGLISH[0]}]
TURNS = "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{{ turn.content }}<|im_end|>\n{% endfor %}"


def transplant(pair, new_tokenizer, **options):
    return transplant_vocabulary(*pair, new_tokenizer, SEEN, **{"steps": 0, "progress": False} | options)


@pytest.mark.many_cases
@pytest.mark.parametrize(
    ("kind", "other"),
    [
        ("gpt2", "llama"),
        ("llama", "gpt2"),
        ("roberta", "bert"),
        ("bert", "roberta"),
        ("t5", "generic"),
        ("bart", "t5"),
        ("generic", "bert"),
    ],
)
def test_text_gets_the_new_ids_and_shared_tokens_give_the_old_states(kind, other, tmp_path):
    (model, tokenizer), new_tokenizer = source(kind), source(other)[1]
    transplant(source(kind), new_tokenizer, steps=0 if other == "generic" else 2).save_pretrained(
        tmp_path, accept_loss=True
    )
    new_model, loaded = type(model).from_pretrained(tmp_path), transformers.AutoTokenizer.from_pretrained(tmp_path)
    texts = [*GERMAN, RUSSIAN[0]]
    assert loaded(texts, add_special_tokens=False).input_ids == new_tokenizer(texts, add_special_tokens=False).input_ids

    def read_middle_word(one, its_tokenizer):
        """Run a model on one token that both vocabularies have, framed as a text is."""
        (word,) = its_tokenizer.encode("a," if "t5" in (kind, other) else "a the", add_special_tokens=False)[-1:]
        framed = its_tokenizer.encode("")
        ids = torch.tensor([[*framed[:1], word, *framed[1:]]])
        return (one.get_encoder() if one.config.is_encoder_decoder else one.base_model)(ids)[0]

    torch.testing.assert_close(read_middle_word(new_model, loaded), read_middle_word(model, tokenizer))


@pytest.fixture(scope="module")
def chat_model():
    vocabulary = byte_level(before=["<|im_start|>", "<|im_end|>"])
    roles = {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>", "pad_token": "<|im_end|>", "unk_token": None}
    tokenizer = transformers.GPT2Tokenizer(**vocabulary, **roles, chat_template=TURNS)
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=1, **SIZES)
    return transformers.LlamaForCausalLM(config).eval(), tokenizer


def test_special_tokens_follow_their_roles_and_the_result_drafts_for_the_other_model(chat_model, tmp_path):
    target_model, target = source("gpt2")
    for part in (target_model, target):
        part.save_pretrained(tmp_path)
    result = transplant(chat_model, transformers.AutoTokenizer.from_pretrained(tmp_path))
    model, tokenizer = result.model, result.tokenizer
    assert model.config.eos_token_id == model.generation_config.eos_token_id == target.eos_token_id
    assert model.config.bos_token_id == tokenizer.bos_token_id != target.eos_token_id
    assert tokenizer.apply_chat_template(CHAT, tokenize=False) == f"<|im_start|>user\n{ENGLISH[0]}<|endoftext|>\n"
    old_ids, new_ids = (
        one.apply_chat_template(CHAT, return_tensors="pt").input_ids for one in (chat_model[1], tokenizer)
    )
    torch.testing.assert_close(model.model(new_ids)[0], chat_model[0].model(old_ids)[0])

    prompt = target(ENGLISH[0], return_tensors="pt")
    alone, assisted = (target_model.generate(**prompt, max_new_tokens=5, assistant_model=one) for one in (None, model))
    assert torch.equal(alone, assisted)
    with pytest.raises(FileExistsError, match="source's own folder"):
        result.save_pretrained(tmp_path, accept_loss=True)


@pytest.mark.many_cases
@pytest.mark.parametrize("algorithm", ["byte-bpe", "sentencepiece-bpe", "sentencepiece-unigram", "unigram"])
def test_a_trained_tokenizer_is_taken_and_learning_beats_mean_rows(algorithm, chat_model):
    fallback = {} if algorithm == "byte-bpe" else {"byte_fallback": True}
    trained = train_tokenizer(algorithm, SEEN * 2, vocab_size=420, progress=False, **fallback)
    result = transplant(chat_model, trained, steps=10, eval_texts=[text.lower() for text in GERMAN])
    assert result.tokenizer.encode(GERMAN[0]) == trained.encode(GERMAN[0], add_special_tokens=False)
    assert result.tokenizer.apply_chat_template(CHAT).input_ids[0] == result.model.config.bos_token_id
    assert result.report["bits_per_byte"]["after"] < result.report["bits_per_byte"]["untrained"]


def test_a_model_on_its_own_tokenizer_is_unchanged():
    model, tokenizer = source("llama")
    result = transplant((model, tokenizer), tokenizer, steps=2)
    torch.testing.assert_close(outputs(result.model, result.tokenizer, GERMAN[0]), outputs(model, tokenizer, GERMAN[0]))
    assert result.report["verdict"] == {"passed": True, "reasons": []}


@pytest.mark.parametrize("other", ["bert", "t5"])
def test_a_tokenizer_that_loses_the_text_fails_although_bits_per_byte_fall(other):
    report = transplant(source("gpt2"), source(other)[1], eval_texts=RUSSIAN[:2]).report
    assert report["bits_per_byte"]["after"] < report["bits_per_byte"]["before"]
    assert "more of the characters" in report["verdict"]["reasons"][0]


@pytest.mark.parametrize("text", ["the man:\n        and the woman", "THE MAN AND THE WOMAN"])
def test_a_writer_fails_on_a_tokenizer_that_loses_white_space_or_case(text):
    uncased = transformers.BertTokenizer(vocab=source("bert")[1].get_vocab(), do_lower_case=True)
    reasons = transplant(source("gpt2"), uncased, eval_texts=[text]).report["verdict"]["reasons"]
    assert "more of the characters" in reasons[0]
    assert "drops line ends" in reasons[1]


def test_a_token_of_two_roles_finds_its_counterpart_by_either():
    moved = transplant(source("roberta"), source("bert")[1]).tokenizer
    assert moved.convert_ids_to_tokens(moved.encode("")) == ["[CLS]", "[SEP]"]


def test_a_classifiers_end_token_does_not_become_its_padding():
    roles = {"eos_token": "<|im_end|>", "pad_token": "<|endoftext|>", "bos_token": None, "unk_token": None}
    tokenizer = transformers.GPT2Tokenizer(**byte_level(before=["<|endoftext|>", "<|im_end|>"]), **roles)
    ids = {"eos_token_id": 1, "pad_token_id": 0, "bos_token_id": None}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), **ids, **SIZES)
    model = transformers.LlamaForSequenceClassification(config).eval()
    result = transplant((model, tokenizer), source("gpt2")[1])
    after = outputs(result.model, result.tokenizer, "the man" + result.tokenizer.eos_token)
    torch.testing.assert_close(after, outputs(model, tokenizer, "the man<|im_end|>"))


def test_older_readers_find_the_class_and_the_template_in_the_settings(chat_model, tmp_path):
    transplant(chat_model, source("llama")[1]).save_pretrained(tmp_path, accept_loss=True)
    settings = json.loads((tmp_path / "tokenizer_config.json").read_text())
    assert settings["tokenizer_class"] == "PreTrainedTokenizerFast"
    assert "turn.content" in settings["chat_template"]
    assert "extra_special_tokens" not in settings  # transformers 4 crashes on a list


def test_a_marker_that_the_template_builds_stays_one_token():
    model, tokenizer = copy.deepcopy(source("gpt2"))
    tokenizer.add_tokens(["<|user|>"])
    tokenizer.chat_template = "{% for turn in messages %}{{ '<|' + turn.role + '|>' + turn.content }}{% endfor %}"
    moved = transplant((model, tokenizer), source("llama")[1]).tokenizer
    assert (moved.apply_chat_template(CHAT).tokens()[0], moved.unk_token) == ("<|user|>", "<unk>")


def test_what_cannot_follow_is_refused():
    with pytest.raises(TypeError, match="not a TrigramTokenizer"):
        transplant(source("gpt2"), TrigramTokenizer())
    model, tokenizer = copy.deepcopy(source("gpt2"))
    model.generation_config.suppress_tokens = tokenizer.encode("\n")
    with pytest.raises(ValueError, match=r"names the token 'Ċ' .* which the new tokenizer lacks"):
        transplant((model, tokenizer), source("bert")[1])


def test_the_command(tmp_path):
    for kind in ("gpt2", "llama"):
        for part in source(kind):
            part.save_pretrained(tmp_path / kind)
    folders = str(tmp_path / "gpt2"), str(tmp_path / "llama")
    commands.transplant(*folders, [SAMPLE], tmp_path / "out", steps=1, keep_tied=True, accept_loss=True)
    config = transformers.AutoConfig.from_pretrained(tmp_path / "out")
    assert (config.vocab_size, config.tie_word_embeddings) == (640, True)  # 600 tokens and <|turn|>, padded
