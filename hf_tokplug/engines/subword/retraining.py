"""Learning a new vocabulary for an engine, with the rest of its pipeline as it is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers, processors, trainers

from hf_tokplug.batching.added_tokens import Recognize
from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.text_batch import batches_of
from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES
from hf_tokplug.engines.subword.engine import SubwordEngine
from hf_tokplug.engines.subword.marks import mark
from hf_tokplug.engines.subword.rewriting import rewrite
from hf_tokplug.engines.subword.rust.model import RustModel
from hf_tokplug.engines.subword.sentencepiece.conversion import to_rust
from hf_tokplug.engines.subword.sentencepiece.model import SentencePieceModel
from hf_tokplug.engines.subword.tokenizer_json import parts, variants

_TRAINERS = {
    "BPE": trainers.BpeTrainer,
    "Unigram": trainers.UnigramTrainer,
    "WordLevel": trainers.WordLevelTrainer,
    "WordPiece": trainers.WordPieceTrainer,
}


def retrain(
    engine: SubwordEngine,
    texts: Iterable[str | Iterable[str]],
    new_names: Mapping[str, str],
    new_special_tokens: Sequence[AddedToken],
    kept_entries: Sequence[str],
    trainer_options: JsonObject,
) -> RustModel:
    """Train a model like the engine's.

    Args:
        engine: The engine whose text repair, pre-tokenizer, algorithm and special tokens stay.
        texts: Texts or batches of texts, which are read once.
        new_names: The new spelling of each special token that is to change.
        new_special_tokens: Further special tokens.
        kept_entries: Entries that the vocabulary needs, although they are no added tokens.
        trainer_options: For the trainer of the `tokenizers` library, with `vocab_size` among them.

    Returns:
        The new model, which samples as the old one does.
    """
    old = _as_rust_model(engine)
    source = old.tokenizer
    special_tokens = [_renamed(token, new_names) for token in old.added_tokens.values() if token.special]
    special_tokens += new_special_tokens
    description = _without_vocabulary(parts.describe(source.model), new_names)
    unknown = description.get("unk_token")

    template_ids = [part.token_id for part in old.templates[1] if part.sequence is None]
    needed = filter(None, [*map(old.token_of, template_ids), *kept_entries])
    entries = [token.content for token in special_tokens]
    entries += [new_names.get(entry, entry) for entry in needed]
    entries += [] if unknown is None else [unknown]
    entries += BYTE_PIECES if description.get("byte_fallback") else []
    options = _trainer_options(source, description) | trainer_options
    trainer = _TRAINERS[description["type"]](special_tokens=list(dict.fromkeys(entries)), **options)

    learner = variants.variant(source, {}, model=_untrained(description), post_processor=None)
    if engine.pre_tokenizer is not None:
        learner.pre_tokenizer = variants.with_boundaries(source)
    learner.train_from_iterator(_as_the_model_gets_them(_each_text(texts), engine, old), trainer)

    model = learner.model
    if description["type"] == "Unigram":  # its trainer builds a new model, without this setting
        model = parts.build("model", parts.describe(model) | {"byte_fallback": description["byte_fallback"]})
    post_processor = _renumbered(source, model, new_names)
    tokenizer = variants.variant(source, {}, model=model, post_processor=post_processor)
    tokenizer.add_special_tokens(special_tokens)
    return type(old)(tokenizer, engine.model.sampling)


def _as_rust_model(engine: SubwordEngine) -> RustModel:
    model = engine.model
    if isinstance(model, RustModel):
        return model
    assert isinstance(model, SentencePieceModel)
    tokenizer = to_rust(model)
    # sentencepiece's trainer cuts sentences into words by itself. This library's needs a pre-tokenizer for that.
    before_spaces = pre_tokenizers.Split("▁", "merged_with_next")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*tokenizer.pre_tokenizer, before_spaces])
    return RustModel(tokenizer)


def _renamed(token: AddedToken, new_names: Mapping[str, str]) -> AddedToken:
    return AddedToken(**token.__getstate__() | {"content": new_names.get(token.content, token.content)})


def _without_vocabulary(model: JsonObject, new_names: Mapping[str, str]) -> JsonObject:
    """A model's settings, with the unknown token by its new name, also where the model has it as an id."""
    unknown = model.get("unk_token")
    if model.get("unk_id") is not None:
        unknown = model["vocab"][model["unk_id"]][0]
    return model | {"vocab": {}, "merges": [], "unk_token": new_names.get(unknown or "", unknown)}


def _untrained(description: JsonObject) -> models.Model:
    return models.Unigram() if description["type"] == "Unigram" else parts.build("model", description)


def _trainer_options(source: Tokenizer, model: JsonObject) -> JsonObject:
    """What the trainer has to be told of the model."""
    names = ["unk_token"] if model["type"] == "Unigram" else ["continuing_subword_prefix", "end_of_word_suffix"]
    options = {name: model[name] for name in names if model.get(name) is not None}
    if parts.has_step(source, "pre_tokenizer", "ByteLevel"):
        options["initial_alphabet"] = pre_tokenizers.ByteLevel.alphabet()
    return options


def _each_text(texts_or_batches: Iterable[str | Iterable[str]]) -> Iterator[str]:
    if isinstance(texts_or_batches, str):
        raise TypeError("Expected several texts or batches of texts, not one string. Put it in a list.")
    for item in texts_or_batches:
        if isinstance(item, str):
            yield item
        elif isinstance(item, Iterable) and not isinstance(item, Mapping):
            yield from item
        else:
            raise TypeError(f"Expected a text or a list of texts, not {type(item).__name__}: {item!r:.60}")


def _as_the_model_gets_them(texts: Iterable[str], engine: SubwordEngine, model: RustModel) -> Iterator[list[str]]:
    is_empty = True
    for batch in batches_of(texts):
        is_empty = is_empty and not batch.joined.strip()
        if engine.rewriters:
            versions, _ = rewrite(batch, model.find_added_tokens(batch, Recognize.ALL), engine.rewriters)
            batch = versions[-1]
        if engine.pre_tokenizer is not None:
            boundaries = model.encoder.boundaries(batch, Recognize.ALL, engine.pre_tokenizer)
            batch, _ = mark(batch, boundaries.cuts)
        yield batch.texts
    if is_empty:
        raise ValueError("The corpus is empty: it holds no text to learn from.")


def _renumbered(
    source: Tokenizer, model: models.Model, new_names: Mapping[str, str]
) -> processors.PostProcessor | None:
    """The source's post-processor, with the names and ids that its tokens have in the new model."""

    def entry_of(old_id: int) -> tuple[str, int]:
        old_name = source.id_to_token(old_id)
        name = new_names.get(old_name, old_name)
        return name, model.token_to_id(name)

    steps = parts.steps_of(source, "post_processor")
    for step in steps:
        for role in step.keys() & {"cls", "sep"}:
            step[role] = entry_of(step[role][1])
        for special in step.get("special_tokens", {}).values():
            entries = list(map(entry_of, special["ids"]))
            special["tokens"] = [name for name, _ in entries]
            special["ids"] = [index for _, index in entries]
    if len(steps) > 1:
        return parts.from_steps("post_processor", steps)
    return parts.build("post_processor", steps[0]) if steps else None
