"""Opening what an audit is given: a tokenizer, the files beside it, and perhaps a model."""

import json
from dataclasses import replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from transformers.tokenization_utils_base import PreTrainedTokenizerBase
from transformers.tokenization_utils_tokenizers import TokenizersBackend
from transformers.utils.hub import cached_file

from hf_tokplug.audit.subject import Subject
from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.plugins import ENGINES, find_plugins
from hf_tokplug.engines.subword.tokenizer_json.parts import load_as_servers_do
from hf_tokplug.hf.base import BaseTokenizer
from hf_tokplug.hf.compiled import compile_tokenizer
from hf_tokplug.hf.specs import BUILT_IN, load_tokenizer
from hf_tokplug.serialization.vocabulary_files import find_vocabulary_file

if TYPE_CHECKING:
    from transformers.modeling_utils import PreTrainedModel

Spec: TypeAlias = str | PathLike[str]


class _Repository(NamedTuple):
    """A folder, or a revision of a repository on the Hub."""

    name: str
    revision: str | None

    @classmethod
    def parse(cls, spec: Spec) -> "_Repository":
        name, _, revision = str(spec).partition("@")
        return cls(str(spec), None) if Path(spec).exists() else cls(name, revision or None)

    def find(self, file: str) -> str | None:
        return cached_file(self.name, file, revision=self.revision, _raise_exceptions_for_missing_entries=False)

    def read_json(self, file: str) -> JsonObject:
        path = self.find(file)
        try:
            return {} if path is None else json.loads(Path(path).read_bytes())
        except ValueError as error:
            raise ValueError(f"{file} of {self.name} is not valid JSON: {error}") from error


def open_subject(source: Spec | PreTrainedTokenizerBase) -> Subject:
    """Open a tokenizer as a user's program would. The files of a loaded one are not read, since it may have changed."""
    if isinstance(source, PreTrainedTokenizerBase):
        return Subject(compile_tokenizer(source) if isinstance(source, TokenizersBackend) else source)
    if not isinstance(source, str | PathLike):
        raise TypeError(f"Cannot audit {source!r:.60}: give a spec or a tokenizer of transformers.")
    if not _is_repository(source):
        return Subject(load_tokenizer(source), is_vocabulary_file=find_vocabulary_file(Path(source)) is not None)

    repository = _Repository.parse(source)
    tokenizer = compile_tokenizer(repository.name, revision=repository.revision)
    # In a folder of ours, tokenizer.json may be only the part of the pipeline that comes after the pre-tokenizer.
    file = None if isinstance(tokenizer, BaseTokenizer) else repository.find("tokenizer.json")
    return Subject(
        tokenizer,
        saved=None if file is None else load_as_servers_do(Path(file).read_bytes()),
        config=repository.read_json("config.json"),
        generation_config=repository.read_json("generation_config.json"),
    )


def add_model(subject: Subject, model: "Spec | PreTrainedModel") -> Subject:
    """Give the subject a model, whose configurations take the place of any beside the tokenizer."""
    if isinstance(model, str | PathLike):
        from hf_tokplug.adapting.loading import open_weights  # needs torch

        name, revision = _Repository.parse(model)
        model = open_weights(name, revision).float()  # most processors are many times slower in 16 bits
    generation_config = model.generation_config.to_dict() if model.can_generate() else {}
    config = model.config.to_dict() | {"architectures": [type(model).__name__]}
    return replace(subject, model=model, config=config, generation_config=generation_config)


def _is_repository(spec: Spec) -> bool:
    """Tell a Hub name or a model's folder from the other specs, and from their typos, which `load_tokenizer` names."""
    name = str(spec).partition(":")[0]
    if isinstance(spec, str) and name in BUILT_IN:
        return False
    if Path(spec).exists():
        return find_vocabulary_file(Path(spec)) is None
    return "/" in name or not get_close_matches(name, [*BUILT_IN, *find_plugins(ENGINES)])
