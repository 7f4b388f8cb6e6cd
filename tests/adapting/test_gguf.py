"""Adapted models in llama.cpp. LLAMA_CPP names a checkout, for its converter, and llama-tokenize is on the PATH."""

import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import sentencepiece
import transformers
from tokenizers import Tokenizer

from hf_tokplug import extend_vocabulary, train_tokenizer, transplant_vocabulary, trim_vocabulary
from hf_tokplug.cli.gguf import gguf
from tests.adapting.stock.sources import ENGLISH, GERMAN, HINDI, RUSSIAN, SEEN

pytestmark = pytest.mark.filterwarnings("ignore::hf_tokplug.adapting.report.AdaptationWarning")
LLAMA_CPP = Path(os.environ.get("LLAMA_CPP", ""))
needs_llama_cpp = pytest.mark.skipif(
    "LLAMA_CPP" not in os.environ or not shutil.which("llama-tokenize"), reason="needs LLAMA_CPP and llama-tokenize"
)
TEXTS = RUSSIAN[:5] + ENGLISH[:4]
HELD_OUT = " ".join([*RUSSIAN[5:], *ENGLISH[4:], *GERMAN[:3], HINDI[0], "It's 2015, pier 12.\n\n1. b"])
GPT2 = "openai-community/gpt2"


def save_llama(folder, tokenizer):
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 32}
    ids = {name: getattr(tokenizer, name) for name in ("bos_token_id", "eos_token_id")}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), tie_word_embeddings=True, **sizes, **ids)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return transformers.AutoModelForCausalLM.from_pretrained(folder), tokenizer


@pytest.fixture(scope="module")
def sentencepiece_llama(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sentencepiece")
    model = io.BytesIO()
    options = {"model_type": "bpe", "byte_fallback": True, "normalization_rule_name": "identity", "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SEEN), model_writer=model, vocab_size=600, **options
    )
    (folder / "tokenizer.model").write_bytes(model.getvalue())
    transformers.LlamaTokenizer.from_pretrained(folder, add_bos_token=True).save_pretrained(folder)
    return save_llama(folder, transformers.AutoTokenizer.from_pretrained(folder))


@pytest.fixture(scope="module")
def llama_without_model_file(sentencepiece_llama, tmp_path_factory):
    """As transformers 5 saves it."""
    folder = tmp_path_factory.mktemp("json")
    sentencepiece_llama[1].save_pretrained(folder)
    (folder / "tokenizer.model").unlink(missing_ok=True)
    return save_llama(folder, transformers.AutoTokenizer.from_pretrained(folder))


@pytest.fixture(scope="module")
def byte_level_llama(tmp_path_factory):
    tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    return save_llama(tmp_path_factory.mktemp("bytes"), tokenizer)


def extend(*pair):
    return extend_vocabulary(*pair, TEXTS, new_tokens=100, steps=1, min_texts=1)


def trim(*pair):
    return trim_vocabulary(*pair, TEXTS)


def onto_sentencepiece(*pair):
    trained = train_tokenizer("sentencepiece-bpe", TEXTS, vocab_size=450, byte_fallback=True)
    return transplant_vocabulary(*pair, trained, TEXTS, steps=1)


def onto_sentencepiece_and_trim(*pair):
    moved = onto_sentencepiece(*pair)
    return trim(moved.model, moved.tokenizer)


def onto_byte_level(*pair):
    return transplant_vocabulary(*pair, train_tokenizer("byte-bpe", TEXTS * 2, vocab_size=400), TEXTS, steps=1)


def encode_by_file(folder):
    return Tokenizer.from_file(str(folder / "tokenizer.json")).encode(HELD_OUT).ids


@pytest.mark.parametrize("adapt", [extend, trim, onto_sentencepiece])
def test_the_sentencepiece_file_gives_the_ids_of_tokenizer_json(adapt, sentencepiece_llama, tmp_path):
    adapt(*sentencepiece_llama).save_pretrained(tmp_path, accept_loss=True)
    processor = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "tokenizer.model"))
    assert processor.encode(HELD_OUT) == encode_by_file(tmp_path)[1:] != sentencepiece_llama[1].encode(HELD_OUT)[1:]


@needs_llama_cpp
@pytest.mark.other_library
@pytest.mark.parametrize(
    ("source", "adapt"),
    [
        *(("sentencepiece_llama", adapt) for adapt in (extend, trim, onto_sentencepiece, onto_sentencepiece_and_trim)),
        ("llama_without_model_file", extend),
        *(
            pytest.param("byte_level_llama", adapt, marks=pytest.mark.hub)
            for adapt in (extend, trim, onto_byte_level, onto_sentencepiece)
        ),
    ],
)
def test_llama_cpp_gives_the_ids_of_tokenizer_json(source, adapt, request, tmp_path):
    folder, file = tmp_path / "result", tmp_path / "model.gguf"
    adapt(*request.getfixturevalue(source)).save_pretrained(folder, accept_loss=True)
    if adapt is onto_byte_level:
        with pytest.raises(ValueError, match="Pass --like"):
            gguf(folder, file, LLAMA_CPP)
        assert not file.exists()
    gguf(folder, file, LLAMA_CPP, like=GPT2 if adapt is onto_byte_level else None)
    command = ["llama-tokenize", "--model", file, "--ids", "--no-escape", "--log-disable", "--prompt", HELD_OUT]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout) == encode_by_file(folder)


@needs_llama_cpp
@pytest.mark.other_library
def test_a_vocabulary_that_llama_cpp_would_run_as_another_kind_is_refused(sentencepiece_llama, tmp_path):
    unigram = train_tokenizer("unigram", SEEN, vocab_size=400, byte_fallback=True)
    transplant_vocabulary(*sentencepiece_llama, unigram, TEXTS, steps=0).save_pretrained(
        tmp_path / "result", accept_loss=True
    )
    with pytest.raises(ValueError, match="Unigram vocabulary as BPE"):
        gguf(tmp_path / "result", tmp_path / "model.gguf", LLAMA_CPP)
    assert [path.name for path in tmp_path.iterdir()] == ["result"]


@needs_llama_cpp
@pytest.mark.other_library
def test_an_output_matrix_that_llama_cpp_would_drop_is_refused_also_after_a_trim(sentencepiece_llama, tmp_path):
    tokenizer = sentencepiece_llama[1]
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "intermediate_size": 32, "head_dim": 8}
    model = transformers.Gemma2ForCausalLM(transformers.Gemma2Config(vocab_size=len(tokenizer), **sizes))
    extended = extend(model, tokenizer)
    trim(extended.model, extended.tokenizer).save_pretrained(tmp_path / "result", accept_loss=True)
    with pytest.raises(ValueError, match="drops this architecture's output matrix"):
        gguf(tmp_path / "result", tmp_path / "model.gguf", LLAMA_CPP)


def test_the_command_says_what_is_missing(sentencepiece_llama, tmp_path):
    with pytest.raises(FileNotFoundError, match="not saved by extend, trim or transplant"):
        gguf(tmp_path, tmp_path / "model.gguf", tmp_path)
    trim(*sentencepiece_llama).save_pretrained(tmp_path, accept_loss=True)
    with pytest.raises(FileNotFoundError, match=r"has no convert_hf_to_gguf\.py"):
        gguf(tmp_path, tmp_path / "model.gguf", tmp_path)
    with pytest.raises(FileExistsError, match="--force"):
        gguf(tmp_path, tmp_path / "config.json", tmp_path)
