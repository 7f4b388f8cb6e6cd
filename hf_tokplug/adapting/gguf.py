"""Converting an adapted model to GGUF with llama.cpp's own converter.

That converter names a byte-level pre-tokenizer by a hash of the ids that the tokenizer gives a fixed text. So it
refuses any changed vocabulary, although the splitting is as before. We let it hash a known tokenizer that splits alike.
"""

import importlib
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any
from unittest.mock import patch

from tokenizers import Tokenizer
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.stock.folder.sentencepiece_file import replace_pieces, start_sentencepiece_model
from hf_tokplug.adapting.stock.folder.tokenizer_files import read_vocabulary_in_file
from hf_tokplug.adapting.stock.measuring import VocabularyReport
from hf_tokplug.adapting.stock.named_ids import walk_settings
from hf_tokplug.core.files import replacing_file
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary
from hf_tokplug.hf.pretrained import open_pretrained

_CONVERTER = "convert_hf_to_gguf"
_SENTENCEPIECE_FILE = "tokenizer.model"
_WITH_HEAD = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")  # how the names of such classes end
_LIKE_ADVICE = (
    "Pass --like with the name of a published model whose tokenizer splits text in the same way, such as "
    "openai-community/gpt2 for a byte-level BPE from tokplug train."
)


def convert_to_gguf(folder: Path, output: Path, llama_cpp: Path, like: str | None, outtype: str) -> None:
    """Write the folder's model to `output`, whole or not at all.

    Args:
        folder: What extend, trim or transplant has saved, also after fine-tuning.
        output: The GGUF file.
        llama_cpp: A checkout of llama.cpp. Its converter is imported and run.
        like: A tokenizer that llama.cpp knows, and that splits alike. By default it is the one that the report names.
        outtype: The converter's name for the type of the tensors.

    Raises:
        FileNotFoundError: If the folder holds no adapted model, or the checkout no converter.
        ValueError: If llama.cpp would give other ids or outputs than the folder does, or cannot convert it.
    """
    if missing := [name for name in ("config.json", "tokenizer.json") if not (folder / name).is_file()]:
        raise FileNotFoundError(f"{folder} was not saved by extend, trim or transplant: it has no {missing[0]}.")
    report_file = folder / VocabularyReport.FILE_NAME
    if like is None and report_file.is_file():
        like = json.loads(report_file.read_bytes()).get("splits_like")
    vocabulary = Vocabulary.of(Tokenizer.from_file(str(folder / "tokenizer.json")))
    converter = _import_converter(llama_cpp)
    text_model = next(kind for kind in converter.ModelBase.__subclasses__() if "get_vocab_base_pre" in vars(kind))
    name_pre_tokenizer = text_model.get_vocab_base_pre

    def name_by_known_tokenizer(self: object, tokenizer: PreTrainedTokenizerBase) -> str:
        known = _open_known_tokenizer(like, vocabulary)
        try:
            return name_pre_tokenizer(self, known)
        except NotImplementedError:
            raise ValueError(f"llama.cpp does not know the tokenizer {known.name_or_path}. {_LIKE_ADVICE}") from None

    with (
        replacing_file(output, sources=folder.iterdir()) as draft,
        _with_sentencepiece_file(folder, vocabulary) as whole,
    ):
        arguments = [_CONVERTER, str(whole), "--outfile", str(draft), "--outtype", outtype]
        with patch.object(text_model, "get_vocab_base_pre", name_by_known_tokenizer), patch("sys.argv", arguments):
            try:
                converter.main()
            except (SystemExit, NotImplementedError, AssertionError, KeyError) as error:
                raise ValueError(f"llama.cpp's converter cannot convert {folder}: {error!r:.300}") from error
        _check_file(converter.gguf.GGUFReader(draft), whole, vocabulary.algorithm)


@contextmanager
def _with_sentencepiece_file(folder: Path, vocabulary: Vocabulary) -> Iterator[Path]:
    """Give a folder like this one that has a tokenizer.model, if its vocabulary is in SentencePiece's style.

    transformers 5 saves none. Without it the converter gives all pieces one score, and llama.cpp then gives other ids.
    """
    model = None if (folder / _SENTENCEPIECE_FILE).exists() else start_sentencepiece_model(vocabulary)
    if model is None:
        yield folder
        return
    with TemporaryDirectory() as parent:
        twin = Path(parent, folder.resolve().name)  # the converter names the model after it
        twin.mkdir()
        for path in folder.iterdir():
            (twin / path.name).symlink_to(path.absolute())
        (twin / _SENTENCEPIECE_FILE).write_bytes(replace_pieces(model, vocabulary))
        yield twin


def _import_converter(llama_cpp: Path) -> ModuleType:
    if not (llama_cpp / f"{_CONVERTER}.py").is_file():
        raise FileNotFoundError(
            f"{llama_cpp} has no {_CONVERTER}.py. Clone https://github.com/ggml-org/llama.cpp there."
        )
    sys.path.insert(0, str(llama_cpp.absolute()))  # it stays, since the converter imports its parts as it needs them
    return importlib.import_module(_CONVERTER)


def _open_known_tokenizer(name: str | None, vocabulary: Vocabulary) -> PreTrainedTokenizerBase:
    if not name:
        raise ValueError(f"No report names the Hub tokenizer that this one came from. {_LIKE_ADVICE}")
    try:
        known = open_pretrained(name)
    except (ValueError, FileNotFoundError) as error:
        raise ValueError(f"{error} {_LIKE_ADVICE}") from error
    if _split_sample(read_vocabulary_in_file(known)) != _split_sample(vocabulary):
        raise ValueError(f"{name} splits text otherwise than this tokenizer does. {_LIKE_ADVICE}")
    return known


def _split_sample(vocabulary: Vocabulary) -> list[str]:
    """Split a text on which the pre-tokenizers that llama.cpp knows differ."""
    text = "It's 1234567 o'CLOCK,\n\n  (camelCase)\t\r\nहिन्दी 東京 naïve...  WE'RE  7"
    backend = vocabulary.tokenizer
    if backend.normalizer is not None:
        text = backend.normalizer.normalize_str(text)
    return (
        [text] if backend.pre_tokenizer is None else [word for word, _ in backend.pre_tokenizer.pre_tokenize_str(text)]
    )


def _check_file(reader: Any, folder: Path, algorithm: str) -> None:
    """Refuse the kinds of file that would load and be wrong."""
    config = json.loads((folder / "config.json").read_bytes())
    has_head = any(name.endswith(_WITH_HEAD) for name in config.get("architectures") or ())
    is_untied = any(settings.get("tie_word_embeddings") is False for settings in walk_settings(config))
    if has_head and is_untied and all(tensor.name != "output.weight" for tensor in reader.tensors):
        raise ValueError("llama.cpp drops this architecture's output matrix. Adapt the source again with --keep-tied.")
    runs_as = reader.fields["tokenizer.ggml.model"].contents()
    if algorithm == "Unigram" and runs_as != "t5":
        raise ValueError("llama.cpp would run this Unigram vocabulary as BPE, and give other ids. Use a BPE tokenizer.")
    if runs_as == "llama" and not (folder / _SENTENCEPIECE_FILE).exists():
        raise ValueError(f"llama.cpp would give other ids, since {folder} has no {_SENTENCEPIECE_FILE}.")
