"""Learning a new vocabulary for an engine, with the rest of its pipeline as it is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers, processors, trainers

from hf_tokplug.batching.added_tokens import Recognize
from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.text_batch import batches_of
from hf_tokplug.engines.boundaries import find_boundaries
from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES
from hf_tokplug.engines.subword.engine import SubwordEngine
from hf_tokplug.engines.subword.interruptible import run_interruptibly
from hf_tokplug.engines.subword.marks import mark
from hf_tokplug.engines.subword.rewriting import rewrite
from hf_tokplug.engines.subword.rust.model import RustModel
from hf_tokplug.engines.subword.sentencepiece.conversion import to_rust
from hf_tokplug.engines.subword.sentencepiece.model import SentencePieceModel
from hf_tokplug.engines.subword.tokenizer_json import parts, variants
from hf_tokplug.engines.subword.tokenizer_json.post_processors import replace_tokens
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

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
    kept_tokens: Sequence[str],
    trainer_options: JsonObject,
) -> RustModel:
    """Train a model like the engine's.

    Args:
        engine: The engine whose text repair, pre-tokenizer, algorithm and special tokens stay.
        texts: Texts or batches of texts, which are read once.
        new_names: The new string of each special token that is to change.
        new_special_tokens: Further special tokens.
        kept_tokens: Tokens that the vocabulary needs, although they are no added tokens.
        trainer_options: For the trainer of the `tokenizers` library, with `vocab_size` among them.

    Returns:
        The new model, which samples as the old one does.
    """
    old = _convert_to_rust(engine)
    source = old.tokenizer
    vocabulary = Vocabulary.of(source)
    is_unigram = vocabulary.algorithm == "Unigram"

    def rename(token: str) -> str:
        return new_names.get(token, token)

    special_tokens = [
        AddedToken(**token.__getstate__() | {"content": rename(token.content)})
        for token in old.added_tokens.values()
        if token.special
    ]
    special_tokens += new_special_tokens
    template_tokens = [old.token_of(part.token_id) for part in old.templates[1] if part.sequence is None]
    reserved = [token.content for token in special_tokens]
    reserved += map(rename, filter(None, [*template_tokens, *kept_tokens, vocabulary.unknown_token]))
    reserved += BYTE_PIECES if vocabulary.model.get("byte_fallback") else []

    unknown = vocabulary.unknown_token and rename(vocabulary.unknown_token)
    untrained: JsonObject = vocabulary.model | {"vocab": {}, "merges": [], "unk_token": unknown}
    options = _read_trainer_options(source, untrained) | trainer_options
    trainer = _TRAINERS[vocabulary.algorithm](special_tokens=list(dict.fromkeys(reserved)), **options)
    model = models.Unigram() if is_unigram else parts.build("model", untrained)
    learner = variants.variant(source, {}, model=model, post_processor=None)
    if engine.pre_tokenizer is not None:
        learner.pre_tokenizer = variants.split_at_boundaries(source)
    batches = _prepare_texts(_flatten_batches(texts), engine, old)
    run_interruptibly(lambda: learner.train_from_iterator(batches, trainer))

    model = learner.model
    if is_unigram:  # its trainer builds a new model, without this setting
        model = parts.build("model", parts.describe(model) | {"byte_fallback": untrained["byte_fallback"]})
    post_processor = _renumber_post_processor(source, model, new_names)
    tokenizer = variants.variant(source, {}, model=model, post_processor=post_processor)
    tokenizer.add_special_tokens(special_tokens)
    return type(old)(tokenizer, engine.model.sampling)


def _convert_to_rust(engine: SubwordEngine) -> RustModel:
    model = engine.model
    if isinstance(model, RustModel):
        return model
    assert isinstance(model, SentencePieceModel)
    tokenizer = to_rust(model)
    # sentencepiece's trainer cuts sentences into words by itself. This library's needs a pre-tokenizer for that.
    before_spaces = pre_tokenizers.Split("▁", "merged_with_next")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*tokenizer.pre_tokenizer, before_spaces])
    return RustModel(tokenizer)


def _read_trainer_options(source: Tokenizer, model: JsonObject) -> JsonObject:
    """Read the settings that the trainer does not take from the model by itself."""
    names = ["unk_token"] if model["type"] == "Unigram" else ["continuing_subword_prefix", "end_of_word_suffix"]
    options = {name: model[name] for name in names if model.get(name) is not None}
    if parts.has_step(source, "pre_tokenizer", "ByteLevel"):
        options["initial_alphabet"] = pre_tokenizers.ByteLevel.alphabet()
    return options


def _flatten_batches(texts_or_batches: Iterable[str | Iterable[str]]) -> Iterator[str]:
    if isinstance(texts_or_batches, str):
        raise TypeError("Expected several texts or batches of texts, not one string. Put it in a list.")
    for item in texts_or_batches:
        if isinstance(item, str):
            yield item
        elif isinstance(item, Iterable) and not isinstance(item, Mapping):
            yield from item
        else:
            raise TypeError(f"Expected a text or a list of texts, not {type(item).__name__}: {item!r:.60}")


def _prepare_texts(texts: Iterable[str], engine: SubwordEngine, model: RustModel) -> Iterator[list[str]]:
    """Yield batches as the model gets them in encoding: rewritten, and with the pre-tokenizer's boundaries marked."""
    is_empty = True
    for batch in batches_of(texts):
        is_empty = is_empty and not batch.joined.strip()
        if engine.rewriters:
            versions, _ = rewrite(batch, model.find_added_tokens(batch, Recognize.ALL), engine.rewriters)
            batch = versions[-1]
        if engine.pre_tokenizer is not None:
            boundaries = find_boundaries(batch, engine.pre_tokenizer, model.find_added_tokens(batch, Recognize.ALL))
            batch, _ = mark(batch, boundaries.cuts)
        yield batch.texts
    if is_empty:
        raise ValueError("The corpus is empty: it holds no text to learn from.")


def _renumber_post_processor(
    source: Tokenizer, model: models.Model, new_names: Mapping[str, str]
) -> processors.PostProcessor | None:
    """Give the source's post-processor the strings and ids that its tokens have in the new model."""

    def look_up(_: str, old_id: int) -> tuple[str, int | None]:
        old_token = source.id_to_token(old_id) or ""
        token = new_names.get(old_token, old_token)
        return token, model.token_to_id(token)

    if source.post_processor is None:
        return None
    return parts.build("post_processor", replace_tokens(parts.describe(source.post_processor), look_up))
