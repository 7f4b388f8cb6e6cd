"""The tokenizer class for every model with a vocabulary."""

import copy
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, Self

from tokenizers import AddedToken, Tokenizer, decoders

from hf_tokplug.batching.added_tokens import Recognize, as_added_token
from hf_tokplug.core.files import JsonObject, write_whole
from hf_tokplug.core.rare_strings import MIN_TEXTS
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.texts import without_surrogates
from hf_tokplug.core.validation import whole_number
from hf_tokplug.engines.subword.engine import SubwordEngine
from hf_tokplug.engines.subword.model import SubwordModel
from hf_tokplug.engines.subword.retraining import retrain
from hf_tokplug.engines.subword.rust.encoder import Purpose
from hf_tokplug.engines.subword.rust.longest_match import LongestMatchModel
from hf_tokplug.engines.subword.rust.model import RustModel
from hf_tokplug.engines.subword.sampling import read_sampling_setting, with_sampling_setting
from hf_tokplug.engines.subword.sentencepiece.model import SentencePieceModel
from hf_tokplug.hf.base import BaseTokenizer, recognized_by
from hf_tokplug.hf.corrector_option import CorrectorOption, build_corrector
from hf_tokplug.hf.edge_tokens import EDGE_OPTIONS
from hf_tokplug.hf.export_target import check_folder_would_follow
from hf_tokplug.hf.labels import check_answers_are_recognizable, correct_user_messages
from hf_tokplug.hf.options import REBUILDING_OPTIONS, check_source_options
from hf_tokplug.hf.pretrained import HUB_OPTIONS
from hf_tokplug.hf.sources.dispatch import Source, collect_options, read_source
from hf_tokplug.normalizers.repair import Repairer
from hf_tokplug.normalizers.spelling.word_counts import WordCounts
from hf_tokplug.pretokenizers.base import PreTokenizer
from hf_tokplug.pretokenizers.registry import PreTokenizerSpec, get_pre_tokenizer
from hf_tokplug.serialization.export import Plain, check_same_ids, to_plain
from hf_tokplug.serialization.folder import Schema, to_json_bytes

# A program without this package would open files of the usual names, and silently get other ids.
_FILES = {
    "pre_tokenizer": "pre_tokenizer.json",
    "word_counts": "word_counts.json",
    RustModel.file_key: "subwords.json",
    LongestMatchModel.file_key: "subwords_longest_match.json",
    SentencePieceModel.file_key: "subwords.spm",
}
_SETTINGS = (
    "repair_text",
    "space_before_words",
    "source_options",
    "dropout",
    "sampling_alpha",
    "pad_token_type_id",
    "mend_typos",
)
# These keep the behaviour of a folder from an earlier release. They are saved, but are no public keywords.
_LEGACY_SETTINGS = ("added_tokens_are_words", "drops_final_space")


class SubwordTokenizer(BaseTokenizer):
    """A BPE, WordPiece or SentencePiece model, behind a pre-tokenizer that is saved with it.

    Make one with `wrap` or `train_tokenizer`.
    """

    _schema = Schema("SubwordTokenizer", _SETTINGS + _LEGACY_SETTINGS, _FILES, required_files=("pre_tokenizer",))
    _adds_tokens_with_roles = False
    _engine: SubwordEngine
    vocab_files_names = _FILES
    can_save_slow_tokenizer = False

    def __init__(
        self,
        *,
        model: SubwordModel | None = None,
        pre_tokenizer: PreTokenizerSpec | None = None,
        repair_text: bool | JsonObject = False,
        space_before_words: bool = False,
        source_options: JsonObject | None = None,
        dropout: float | None = None,
        sampling_alpha: float | None = None,
        pad_token_type_id: int = 0,
        mend_typos: CorrectorOption = False,
        min_texts: int = MIN_TEXTS,
        _added_tokens_are_words: bool = True,
        **kwargs: Any,
    ) -> None:
        if not isinstance(model, RustModel | SentencePieceModel):
            raise TypeError("Make a SubwordTokenizer with SubwordTokenizer.wrap(source) or train_tokenizer.")
        if pre_tokenizer is not None and isinstance(model, SentencePieceModel):
            model.check_takes_pre_tokenizer()
        for name, value in (("dropout", dropout), ("sampling_alpha", sampling_alpha)):
            if value is not None:  # None leaves the model as it came
                model = with_sampling_setting(model, name, value)
        if min_texts != MIN_TEXTS and isinstance(mend_typos, bool | WordCounts):
            raise TypeError("min_texts applies to the texts that mend_typos is given, and it is given none.")
        engine = SubwordEngine(
            model=model,
            pre_tokenizer=None if pre_tokenizer is None else get_pre_tokenizer(pre_tokenizer),
            repairer=Repairer.from_option(repair_text),
            corrector=build_corrector(mend_typos, model, min_texts),
            space_before_words=bool(space_before_words),
            added_tokens_are_words=bool(_added_tokens_are_words),
        )
        self.source_options = dict(source_options or {})
        self._type_id_of_padding = whole_number("pad_token_type_id", pad_token_type_id, 0)
        kwargs.setdefault("added_tokens_decoder", model.added_tokens)
        super().__init__(engine, **kwargs)

    # Making one.

    @classmethod
    def wrap(cls, source: Source, pre_tokenizer: PreTokenizerSpec | None = None, **options: Any) -> "SubwordTokenizer":
        """Wrap an existing model.

        Args:
            source: A Hub name, a folder, a loaded tokenizer, a `tiktoken.Encoding`, a tokenizer.json, a vocab.txt, a
                vocab.json with merges.txt beside it, or a .model file of SentencePiece or in the style of Llama 3.
            pre_tokenizer: Anything that `get_pre_tokenizer` takes. No token then crosses the edge of its words.
            **options: Settings that override the source's, such as `pad_token`, `repair_text`, `dropout` for BPE or
                `sampling_alpha` for Unigram. `mend_typos` corrects English spelling before the model reads a text: give
                it texts like yours, in any form that `read_corpus` takes, or True for general English alone. A saved
                folder then holds counts of the words and word pairs that `min_texts` distinct texts have, 3 by default.
                A Hub name or a folder also takes the options that its class reads, such as `add_prefix_space` or
                `fix_mistral_regex`, and `revision`, `token`, `cache_dir`, `subfolder` and `local_files_only`.

        Returns:
            The tokenizer. Without a pre-tokenizer it gives the results of its source.

        Raises:
            FileNotFoundError: The source is a path, and a file is missing.
            ImportError: The pre-tokenizer, `repair_text` or `mend_typos` needs a package that is not installed.
            TypeError: The source is of no such kind, or an option is unknown or does not go with it.
            ValueError: The source cannot be read or wrapped, or an option has a wrong value or would have no effect.
                A class that does part of its work in Python, such as Whisper's, needs `compile_tokenizer`.

        Examples:
            Any Hub name will do as the source, such as "google-bert/bert-base-cased". This one needs no download:

            >>> from tokenizers import Tokenizer, models
            >>> source = Tokenizer(models.WordLevel({"[UNK]": 0, "do": 1, "n't": 2}, unk_token="[UNK]"))
            >>> SubwordTokenizer.wrap(source).tokenize("don't")
            ['[UNK]']
            >>> SubwordTokenizer.wrap(source, pre_tokenizer="nltk").tokenize("don't")
            ['do', "n't"]
        """
        if pre_tokenizer is not None:
            options["pre_tokenizer"] = get_pre_tokenizer(pre_tokenizer)  # a wrong name is refused before a download
        source_options = {name: options.pop(name) for name in REBUILDING_OPTIONS if name in options}
        hub_options = {name: options.pop(name) for name in HUB_OPTIONS if name in options}
        fixes = {name: options.pop(name) for name in ["fix_mistral_regex"] if name in options}
        model, inherited = read_source(source, source_options | fixes, hub_options)
        inherited["clean_up_tokenization_spaces"] = False  # that clean-up takes out spaces that the text had
        tokenizer = cls._build_for_model(model, inherited, options)
        sample = "".join(tokenizer.tokenize("a a"))  # a model that cannot take the pre-tokenizer raises here
        # Programs pass add_prefix_space=True to every model. It is harmless to one that drops spaces, such as BERT.
        marks_spaces = "Ġ" in sample or "▁" in sample
        relevant = [name for name in source_options if marks_spaces or name != "add_prefix_space"]
        check_source_options(source_options, {name: tokenizer._detect(name) for name in relevant})
        return tokenizer

    @classmethod
    def _build_for_model(cls, model: SubwordModel, inherited: JsonObject, overrides: JsonObject) -> "SubwordTokenizer":
        """Make a tokenizer from a model, the options of its source, and those of the caller."""
        # A source may pad with an ordinary token. The constructor would make that a special token, and change ids.
        added = {token.content for token in model.added_tokens.values()}
        roles = {role: inherited.get(role) for role in cls.SPECIAL_TOKENS_ATTRIBUTES if role not in overrides}
        ordinary = {
            role: token
            for role, token in roles.items()
            if token is not None and token not in added and model.id_of(token) is not None
        }
        options: JsonObject = inherited | dict.fromkeys(ordinary) | overrides
        tokenizer = cls(model=model, **options)
        for role, token in ordinary.items():
            setattr(tokenizer, role, token)
        return tokenizer

    def train_new_from_iterator(
        self,
        text_iterator: Iterable[str | Iterable[str]],
        vocab_size: int,
        length: int | None = None,
        new_special_tokens: Sequence[str | AddedToken] | None = None,
        special_tokens_map: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> "SubwordTokenizer":
        """Learn a new vocabulary, and keep this tokenizer's algorithm, pre-tokenizer, special tokens and settings.

        Args:
            text_iterator: Texts or batches of texts, which are read once.
            vocab_size: The size of the new vocabulary, special tokens included.
            length: Ignored. In transformers it sizes a progress bar.
            new_special_tokens: Further special tokens.
            special_tokens_map: A map from each special token that is to change to its new string.
            **kwargs: Options for the trainer of the `tokenizers` library, such as `min_frequency`.

        Returns:
            A new tokenizer. The `tokenizers` library runs it, also where sentencepiece runs this one.

        Raises:
            TypeError: A text is not a string.
            ValueError: `vocab_size` is not a positive whole number, or the corpus is empty.
        """
        trainer_options = {"vocab_size": whole_number("vocab_size", vocab_size, 1), **kwargs}
        new_names = dict(special_tokens_map or {})
        new_tokens = [as_added_token(token, special=True) for token in new_special_tokens or []]
        kept = self.all_special_tokens
        model = retrain(self._engine, text_iterator, new_names, new_tokens, kept, trainer_options)

        options = collect_options(self)
        options |= {role: new_names.get(token, token) for role, token in self.special_tokens_map.items()}
        further = [new_names.get(token, token) for token in self.extra_special_tokens]
        options["extra_special_tokens"] = further + [token.content for token in new_tokens]
        return self._build_for_model(model, options, {})

    # Sampling.

    @property
    def dropout(self) -> float | None:
        """The chance that BPE skips a merge, or None. Assign None or 0 to stop sampling."""
        return read_sampling_setting(self._engine.model, "dropout")

    @dropout.setter
    def dropout(self, value: float | None) -> None:
        self._set_sampling("dropout", value)

    @property
    def sampling_alpha(self) -> float | None:
        """How strongly Unigram's samples favour likely splits, or None. Assign None or 0 to stop sampling."""
        return read_sampling_setting(self._engine.model, "sampling_alpha")

    @sampling_alpha.setter
    def sampling_alpha(self, value: float | None) -> None:
        self._set_sampling("sampling_alpha", value)

    def _set_sampling(self, name: str, value: float | None) -> None:
        self._engine = replace(self._engine, model=with_sampling_setting(self._engine.model, name, value))

    def without_sampling(self) -> Self:
        """Make a tokenizer for evaluation.

        Returns:
            A copy that always gives a text the same ids. This tokenizer goes on sampling.

        Examples:
            >>> from hf_tokplug import train_tokenizer
            >>> tokenizer = train_tokenizer("bpe", ["low lower low"], vocab_size=17, dropout=1.0)
            >>> tokenizer.tokenize("low")
            ['l', 'o', 'w</w>']
            >>> tokenizer.without_sampling().tokenize("low")
            ['low</w>']
        """
        deterministic = copy.deepcopy(self)
        deterministic._engine = deterministic._engine.without_sampling()
        return deterministic

    # Changing a text before the model reads it.

    @property
    def mend_typos(self) -> bool:
        """Whether English spelling is corrected."""
        return self._engine.corrects_spelling

    def mend(self, text: str) -> str:
        """Show what `repair_text` and `mend_typos` make of a text.

        Args:
            text: The text.

        Returns:
            The text that the model gets. Without either setting it is the same.

        Raises:
            TypeError: The text is not a string.

        Examples:
            >>> from hf_tokplug import ByteTokenizer
            >>> ByteTokenizer(mend_typos=True).mend("The parcel was recieved.")
            'The parcel was received.'
        """
        return self._engine.rewrite(TextBatch.of([text]), recognized_by(self)).joined

    @wraps(BaseTokenizer.apply_chat_template)
    def apply_chat_template(self, conversation: Any, *args: Any, **kwargs: Any) -> Any:
        if not self.mend_typos:
            return super().apply_chat_template(conversation, *args, **kwargs)
        verbatim = copy.copy(self)
        verbatim._stop_correcting()
        corrected = correct_user_messages(conversation, self._correct_message)
        result = BaseTokenizer.apply_chat_template(verbatim, corrected, *args, **kwargs)
        check_answers_are_recognizable(self, corrected, result)
        return result

    def _correct_message(self, text: str) -> str:
        """Correct the spelling of a chat's message, unless that would write a control token into it."""
        original = TextBatch.of([text])
        corrected = replace(self._engine, repairer=None).rewrite(original, Recognize.ALL)
        before, after = (self._engine.model.find_added_tokens(one, Recognize.ALL).ids for one in (original, corrected))
        return corrected.joined if len(after) == len(before) else text

    @property
    def repair_text(self) -> JsonObject | bool:
        """The settings with which ftfy repairs a text before the model reads it, or False if it does not."""
        repairer = self._engine.repairer
        return False if repairer is None else dict(repairer.settings)

    # The other settings.

    @property
    def is_compiled(self) -> bool:
        """Whether our kernels run the model. If not, the `tokenizers` library or sentencepiece does."""
        model = self._engine.model
        purpose: Purpose = "plain" if self.pre_tokenizer is None else "marked"
        return isinstance(model, RustModel) and model.encoder.get_compiled(recognized_by(self), purpose) is not None

    @property
    def pre_tokenizer(self) -> PreTokenizer | None:
        """What finds the words, if anything stands before the model's own splitter."""
        return self._engine.pre_tokenizer

    @property
    def space_before_words(self) -> bool:
        """Whether text that comes split into words gets a space before each word but the first."""
        return self._engine.space_before_words

    @property
    def pad_token_type_id(self) -> int:
        """The token type id of padding."""
        return self._type_id_of_padding

    # The attributes that programs read from a Rust-backed tokenizer of transformers.

    @property
    def backend_tokenizer(self) -> Tokenizer | None:
        """The `tokenizers.Tokenizer`, without our pre-tokenizer and sampling. None for a SentencePiece model."""
        model = self._engine.model
        return model.lend() if isinstance(model, RustModel) else None

    @property
    def _tokenizer(self) -> Tokenizer | None:
        """The token-classification pipeline reads the subword prefix here."""
        model = self._engine.model
        return model.tokenizer if isinstance(model, RustModel) else None

    @property
    def decoder(self) -> decoders.Decoder | None:
        """A copy of the Rust decoder, if the model has one."""
        return None if self._tokenizer is None else copy.deepcopy(self._tokenizer.decoder)

    @property
    def do_lower_case(self) -> bool:
        """Whether text is put into lower case."""
        return self._report("do_lower_case")

    @property
    def strip_accents(self) -> bool | None:
        """Whether letters lose their accents. BERT's None means that they do if `do_lower_case` is set."""
        return self._report("strip_accents")

    @property
    def add_prefix_space(self) -> bool:
        """Whether a text's first word gets a `Ġ` or `▁`, like the later ones."""
        return self._report("add_prefix_space")

    @property
    def add_bos_token(self) -> bool:
        """Whether `bos_token` is put before a text."""
        return self._report("add_bos_token")

    @property
    def add_eos_token(self) -> bool:
        """Whether `eos_token` is put after a text."""
        return self._report("add_eos_token")

    def _report(self, option: str) -> Any:
        """Give the value that the stock source reported for an option, or else tell what this tokenizer does."""
        is_replaced = option in EDGE_OPTIONS and self.special_tokens_pattern is not None
        if option in self.source_options and not is_replaced:
            return self.source_options[option]
        return self._detect(option)

    def _detect(self, option: str) -> bool:
        """Find out whether the tokenizer does what the option stands for, whatever its source reported."""
        if option == "do_lower_case":
            return "a" in self._engine.model.normalize("A")
        if option == "strip_accents":
            return self._engine.model.normalize("é").endswith("e")
        if option == "add_prefix_space":
            return "".join(self.tokenize("a")).startswith(("Ġ", "▁"))
        single, _ = self._templates()
        edge = single[0 if option == "add_bos_token" else -1]
        return edge.sequence is None and edge.token_id == getattr(self, f"{EDGE_OPTIONS[option]}_id")

    # Tokens.

    def get_vocab(self) -> dict[str, int]:
        """List the vocabulary.

        Returns:
            The id of each token string, added tokens included.
        """
        added = {token.content: index for index, token in self._engine.added_tokens.items()}
        return self._engine.model.vocabulary() | added

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        """Turn token strings back into text.

        Args:
            tokens: The tokens. One that is not in the vocabulary stands for itself, as the pipelines expect.

        Returns:
            The text that `decode` gives for their ids.
        """
        return self._engine.join_tokens(list(map(without_surrogates, tokens)))

    # Files.

    def export(
        self, path: str | PathLike[str], *, check_on: Iterable[str] = (), allow_rare_differences: bool = False
    ) -> None:
        """Write a plain tokenizer.json that gives the same ids.

        Args:
            path: The file to write.
            check_on: Texts of your own on which the file has to give the same ids. A SentencePiece model is always
                checked on its pieces, its normalization rules and some hard texts as well.
            allow_rare_differences: Whether to export a SentencePiece model whose conversion gives other ids to rare
                texts: to a tie between two Unigram splits, or to text that is normalized to a special token.

        Raises:
            OSError: The file cannot be written, or it is the one that was wrapped.
            ValueError: No such file can give the same ids, or the folder that it would go into would open with other
                ids. The message says why.
        """
        plain = self._convert_to_plain(allow_rare_differences)
        check_same_ids(self._engine, plain.tokenizer, check_on)
        check_folder_would_follow(plain, Path(path))
        write_whole(path, plain.text, sources=[self.name_or_path])

    def _convert_to_plain(self, allow_rare_differences: bool = False) -> Plain:
        templates = None if self.special_tokens_pattern is None else self._templates()
        return to_plain(self._engine, templates, self.split_special_tokens, allow_rare_differences)

    def _settings(self) -> JsonObject:
        model = self._engine.model
        return {name: getattr(self, name) for name in _SETTINGS} | {
            "added_tokens_are_words": self._engine.added_tokens_are_words,
            "drops_final_space": isinstance(model, SentencePieceModel) and model.drops_final_space,
        }

    def _files(self) -> dict[str, bytes]:
        model = self._engine.model
        pre_tokenizer = None if self.pre_tokenizer is None else self.pre_tokenizer.to_dict()
        files = {"pre_tokenizer": to_json_bytes(pre_tokenizer), model.file_key: model.to_bytes()}
        if self._engine.corrector is not None:
            files["word_counts"] = to_json_bytes(self._engine.corrector.counts.to_dict())
        return files

    @classmethod
    def _list_arguments(cls) -> list[str]:
        return [*_SETTINGS, "model", "pre_tokenizer", "min_texts", "_added_tokens_are_words"]

    @classmethod
    def _read_saved(cls, settings: JsonObject, files: Mapping[str, bytes]) -> dict[str, object]:
        kinds = [kind for kind in (RustModel, LongestMatchModel, SentencePieceModel) if kind.file_key in files]
        if not kinds:
            raise ValueError("The saved tokenizer is damaged: its configuration lists no subword model.")
        model = kinds[0].from_bytes(files[kinds[0].file_key])
        if isinstance(model, SentencePieceModel) and settings["drops_final_space"] and model.has_space_suffix:
            model = SentencePieceModel(model.processor, drops_final_space=True)
        return {name: settings[name] for name in _SETTINGS} | {
            "model": model,
            "pre_tokenizer": json.loads(files["pre_tokenizer"]),
            "mend_typos": WordCounts.from_dict(json.loads(files["word_counts"])) if "word_counts" in files else False,
            "_added_tokens_are_words": settings["added_tokens_are_words"],
        }
