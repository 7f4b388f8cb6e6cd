"""`transplant_vocabulary`: the stages in their order."""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from transformers import PreTrainedTokenizerFast
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.progress import Progress
from hf_tokplug.adapting.report import add_verdict
from hf_tokplug.adapting.result import Adapted
from hf_tokplug.adapting.stock.adapt import Learning, learn_and_measure
from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.checks import read_vocabulary
from hf_tokplug.adapting.stock.folder.sentencepiece_file import adds_prefix_space, start_sentencepiece_model
from hf_tokplug.adapting.stock.folder.source_folder import find_tokenizer_folder, read_files
from hf_tokplug.adapting.stock.folder.tokenizer_files import (
    PLAIN_CLASS,
    TokenizerFiles,
    list_templates,
    read_vocabulary_in_file,
)
from hf_tokplug.adapting.stock.measuring import judge, measure_changed_characters
from hf_tokplug.adapting.stock.named_ids import walk_settings
from hf_tokplug.adapting.stock.source import Source
from hf_tokplug.adapting.texts import draw_sample, hold_out, read_texts
from hf_tokplug.adapting.transplanting.pieces import find_pieces
from hf_tokplug.adapting.transplanting.special_tokens import ROLES, Placement, place_special_tokens, rename_in_text
from hf_tokplug.core.validation import torch_seed, whole_number
from hf_tokplug.corpus.reader import CorpusSource
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary
from hf_tokplug.hf.subword import SubwordTokenizer

MAX_LOSS = 0.1  # the share by which bits per byte may rise
_SETTINGS_OF_THE_MODEL = ("model_max_length", "model_input_names", "padding_side", "truncation_side")


@torch.inference_mode(False)  # which also turns gradients on, whatever the caller has set
def transplant_vocabulary(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    new_tokenizer: PreTrainedTokenizerBase,
    texts: CorpusSource,
    *,
    steps: int = 600,
    untie: bool = True,
    seed: int = 0,
    eval_texts: CorpusSource | None = None,
    progress: bool = True,
    revision: str | None = None,
) -> Adapted:
    """Move a model onto another subword tokenizer: another model's, or one from `train_tokenizer`.

    Tokens that both have keep their input embeddings, and the others are learned from the model itself. Special tokens,
    the chat template and the generation settings follow by their roles. The arguments are left as they were.

    Args:
        model: A stock model that reads text, with any head or none. The rows are learned on its device.
        tokenizer: Its stock tokenizer: BPE, Unigram or WordPiece.
        new_tokenizer: A stock tokenizer of one of those kinds, or a `SubwordTokenizer` that can be exported. Text keeps
            the ids that its tokenizer.json gives.
        texts: Whatever `read_corpus` takes, like the text that the model will get. At most 100,000 are drawn.
        steps: Steps of distillation, each on four passages. With 0 each new row is the mean of its old pieces.
        untie: Whether a causal model with tied embeddings may get an output matrix of its own, to write better.
        seed: Decides the held-out texts, the batches and the samples.
        eval_texts: The text for the report. By default a tenth of `texts` is held out from all the work.
        progress: Whether to show progress on standard error.
        revision: The one that the model was loaded with, to find the other files of its repository.

    Returns:
        The new `model`, its `tokenizer` and a `report`. `save_pretrained` saves them as a stock folder.

    Raises:
        TypeError: If the model or a tokenizer is of another kind than these.
        ValueError: If the model cannot work with that tokenizer, a number is out of range, or there is no text.

    Examples:
        Any stock model will do. This tiny one needs no download:

        >>> from transformers import BertConfig, BertModel, BertTokenizer
        >>> special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
        >>> old, new = (
        ...     BertTokenizer(vocab={token: index for index, token in enumerate(special + tokens)})
        ...     for tokens in (["u", "##p"], ["up", "u"])
        ... )
        >>> model = BertModel(BertConfig(vocab_size=len(old), hidden_size=12, num_hidden_layers=1))
        >>> transplant_vocabulary(model, old, new, ["up"], steps=0, eval_texts=["u"]).tokenizer.tokenize("up")
        ['up']
    """
    learning = Learning(whole_number("steps", steps, 0), torch_seed(seed), untie)
    shown = Progress(progress)
    source = Source(model, tokenizer, revision)
    target_folder = find_tokenizer_folder(new_tokenizer)
    source.folder.protected.extend(filter(None, [target_folder]))
    placement = place_special_tokens(source, _read_target(new_tokenizer), new_tokenizer.special_tokens_map)
    change = _describe_change(source, placement, target_folder)
    files = _describe_files(source, placement, new_tokenizer, target_folder)
    if template := source.folder.model_files.get("chat_template.json"):  # a processor's own
        source.folder.model_files["chat_template.json"] = rename_in_text(template.decode(), placement.names).encode()

    corpus = hold_out(draw_sample(shown.track(read_texts(texts), "Reading"), learning.seed), eval_texts, learning.seed)
    result = learn_and_measure(source, change, files, corpus, learning, shown)
    # General English has no say in the verdict, since the new tokenizer may be meant for another language.
    remedy = "Give more text or steps, or choose a tokenizer that shares more tokens with the model's own."
    failures = judge(result.report, "your text", MAX_LOSS, remedy)
    # A corpus of lines cannot show this loss, which would garble every chat and all code.
    if source.is_causal and _keeps_line_ends(source.vocabulary) and not _keeps_line_ends(change.vocabulary):
        failures.append("The new tokenizer drops line ends. Choose one that keeps them, such as a byte-level BPE.")
    add_verdict(result.report, failures, is_measured="cosine" in result.report)
    return result


def _keeps_line_ends(vocabulary: Vocabulary) -> bool:
    return not measure_changed_characters(vocabulary, ["a\na"])


def _read_target(tokenizer: PreTrainedTokenizerBase) -> Vocabulary:
    if not isinstance(tokenizer, SubwordTokenizer):
        read_vocabulary(tokenizer)  # which refuses what is no stock subword tokenizer
        return read_vocabulary_in_file(tokenizer)
    with TemporaryDirectory() as folder:
        path = Path(folder, "exported.json")
        tokenizer.export(path, allow_rare_differences=True)  # the model learns the ids of this file, and ships with it
        return read_vocabulary(PreTrainedTokenizerFast(tokenizer_file=str(path)))


def _describe_change(source: Source, placement: Placement, target_folder: Path | None) -> VocabularyChange:
    old, new = source.vocabulary, placement.vocabulary
    pieces = find_pieces(new, old)
    special_ids = {old.ids[token]: new.ids[name] for token, name in placement.names.items()}
    for old_id, new_id in reversed(special_ids.items()):  # where two meet in one id, the first gives the row
        pieces[new_id] = (old_id,)
    # Several new tokens may have the same single piece, as "A" and "<0x41>" have. Only one of them is its counterpart.
    by_precedence = sorted(new.ids, key=lambda token: (token in new.placeholders, new.ids[token]), reverse=True)
    copies = (new.ids[token] for token in by_precedence if len(pieces[new.ids[token]]) == 1)
    new_ids = {pieces[index][0]: index for index in copies if pieces[index] != (old.unknown_id,)} | special_ids
    if lost := source.find_named_ids() - new_ids.keys():
        raise ValueError(
            f"The model's configuration names the token {old.tokenizer.id_to_token(min(lost))!r} (id {min(lost)}), "
            "which the new tokenizer lacks. Remove that setting, or add the token to the new tokenizer."
        )
    learned_ids = sorted(set(range(new.size)).difference(new_ids.values()))
    rows = _count_target_rows(target_folder, new.size) or source.pad_rows(new.size)
    return VocabularyChange(new, pieces, rows, learned_ids, new_ids, moves_tokens=True)


def _count_target_rows(folder: Path | None, size: int) -> int | None:
    """Count the rows of the model that lies beside the new tokenizer. To draft for it, the result needs as many."""
    config = json.loads(read_files(folder, ("config.json",)).get("config.json", b"{}")) if folder else {}
    sizes = (settings.get("vocab_size") for settings in walk_settings(config))
    return next((rows for rows in sizes if isinstance(rows, int) and rows >= size), None)


def _describe_files(
    source: Source, placement: Placement, new_tokenizer: PreTrainedTokenizerBase, target_folder: Path | None
) -> TokenizerFiles:
    """Write the settings in the layout that transformers 4 and 5 and transformers.js all read."""
    old, names = source.tokenizer, placement.names
    roles = {role: names.get(token, token) for role, token in old.special_tokens_map.items()}
    settings = {
        "tokenizer_class": PLAIN_CLASS,
        "added_tokens_decoder": {},  # filled in from the vocabulary
        "additional_special_tokens": [names[str(token)] for token in old.extra_special_tokens if str(token) in names],
        "clean_up_tokenization_spaces": False,
        **{name: getattr(old, name) for name in _SETTINGS_OF_THE_MODEL},
        "pad_token": new_tokenizer.pad_token,
        **{role: token for role, token in roles.items() if role in ROLES},
    }
    if new_tokenizer.unk_token is not None:
        settings["unk_token"] = new_tokenizer.unk_token
    if own_roles := {role: token for role, token in roles.items() if role not in ROLES}:  # such as image_token
        settings["extra_special_tokens"] = own_roles
    if old.chat_template:
        settings["chat_template"] = list_templates(_rename_in_templates(old.chat_template, names))
    others = read_files(target_folder, ("*.model",)) if target_folder else {}
    if not others and (model := start_sentencepiece_model(placement.vocabulary)):
        others = {"tokenizer.model": model}
    # Unless these say otherwise, llama.cpp puts a space and a start token before any text for a SentencePiece model.
    if others and not adds_prefix_space(placement.vocabulary):
        settings["add_prefix_space"] = False
    if others and old.bos_token_id not in source.vocabulary.template_ids:
        settings["add_bos_token"] = False
    return TokenizerFiles(placement.vocabulary, settings, settings, others, str(new_tokenizer.name_or_path))


def _rename_in_templates(template: str | dict[str, str], names: Mapping[str, str]) -> str | dict[str, str]:
    if isinstance(template, dict):
        return {name: rename_in_text(text, names) for name, text in template.items()}
    return rename_in_text(template, names)
