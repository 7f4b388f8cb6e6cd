"""Converting an adapted model to GGUF with llama.cpp's own converter.

That converter names a byte-level pre-tokenizer by a hash of the ids that the tokenizer gives a fixed text. So it
refuses any changed vocabulary, although the splitting is as before. We let it hash a known tokenizer that splits alike.
"""

import importlib
import json
import sys
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

from tokenizers import Tokenizer
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.stock.folder.tokenizer_files import read_vocabulary_in_file
from hf_tokplug.adapting.stock.measuring import VocabularyReport
from hf_tokplug.core.files import replacing_file
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary
from hf_tokplug.hf.pretrained import open_pretrained

_CONVERTER = "convert_hf_to_gguf"
_LIKE_ADVICE = (
    "Pass --like with the name of a published model whose tokenizer splits text in the same way, such as "
    "openai-community/gpt2 for a byte-level BPE from tokplug train."
)


def convert_to_gguf(folder: Path, output: Path, llama_cpp: Path, like: str | None, outtype: str) -> None:
    """Write the folder's model to `output`, whole or not at all.

    Args:
        folder: What extend, trim or transplant has saved.
        output: The GGUF file.
        llama_cpp: A checkout of llama.cpp. Its converter is imported and run.
        like: A tokenizer that llama.cpp knows, and that splits alike. By default it is the one that the report names.
        outtype: The converter's name for the type of the tensors.

    Raises:
        FileNotFoundError: If the folder holds no adapted model, or the checkout no converter.
        ValueError: If llama.cpp would give other ids or outputs than the folder does, or cannot convert it.
    """
    if not (folder / VocabularyReport.FILE_NAME).is_file():
        raise FileNotFoundError(f"{folder} was not saved by extend, trim or transplant: it has no report.")
    report = json.loads((folder / VocabularyReport.FILE_NAME).read_bytes())
    vocabulary = Vocabulary.of(Tokenizer.from_file(str(folder / "tokenizer.json")))
    converter = _import_converter(llama_cpp)
    text_model = next(kind for kind in converter.ModelBase.__subclasses__() if "get_vocab_base_pre" in vars(kind))
    name_pre_tokenizer = text_model.get_vocab_base_pre

    def name_by_known_tokenizer(self: object, tokenizer: PreTrainedTokenizerBase) -> str:
        known = _open_known_tokenizer(like or report.get("splits_like"), vocabulary)
        try:
            return name_pre_tokenizer(self, known)
        except NotImplementedError:
            raise ValueError(f"llama.cpp does not know the tokenizer {known.name_or_path}. {_LIKE_ADVICE}") from None

    with replacing_file(output, sources=folder.iterdir()) as draft:
        arguments = [_CONVERTER, str(folder), "--outfile", str(draft), "--outtype", outtype]
        with patch.object(text_model, "get_vocab_base_pre", name_by_known_tokenizer), patch("sys.argv", arguments):
            try:
                converter.main()
            except (SystemExit, NotImplementedError, AssertionError, KeyError) as error:
                raise ValueError(f"llama.cpp's converter cannot convert {folder}: {error!r:.300}") from error
        _check_file(converter.gguf.GGUFReader(draft), vocabulary.algorithm, report.get("untied", False))


def _import_converter(llama_cpp: Path) -> ModuleType:
    if not (llama_cpp / f"{_CONVERTER}.py").is_file():
        raise FileNotFoundError(
            f"{llama_cpp} has no {_CONVERTER}.py. Clone https://github.com/ggml-org/llama.cpp there."
        )
    sys.path.insert(0, str(llama_cpp.absolute()))  # it stays, since the converter imports its parts as it needs them
    return importlib.import_module(_CONVERTER)


def _open_known_tokenizer(name: str | None, vocabulary: Vocabulary) -> PreTrainedTokenizerBase:
    if not name:
        raise ValueError(f"This tokenizer did not come from the Hub. {_LIKE_ADVICE}")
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


def _check_file(reader: Any, algorithm: str, is_untied: bool) -> None:
    """Refuse the two kinds of file that would load and be wrong."""
    if is_untied and all(tensor.name != "output.weight" for tensor in reader.tensors):
        raise ValueError("llama.cpp drops this architecture's output matrix. Adapt the model again with --keep-tied.")
    if algorithm == "Unigram" and reader.fields["tokenizer.ggml.model"].contents() != "t5":
        raise ValueError("llama.cpp would run this Unigram vocabulary as BPE, and give other ids. Use a BPE tokenizer.")
