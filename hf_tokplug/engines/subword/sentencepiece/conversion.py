"""A SentencePiece model as a `tokenizers.Tokenizer`.

The two libraries can break a tie between two splits differently, so whoever needs the same ids has to check them.
The converters of transformers differ on much more: decomposed letters, and white space beside an added token.
"""

from typing import TYPE_CHECKING

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from hf_tokplug.engines.subword.sentencepiece import charsmap
from hf_tokplug.engines.subword.sentencepiece.charsmap import build_alternation
from hf_tokplug.engines.subword.sentencepiece.model import SentencePieceModel

if TYPE_CHECKING:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto


def to_rust(source: SentencePieceModel) -> Tokenizer:
    """Convert a model with its added tokens and without sampling, if the library has its algorithm."""
    proto = source.to_proto()
    tokenizer = Tokenizer(_build_model(source, proto))
    steps = _build_normalizer_steps(source, proto)
    if steps:
        tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer = _build_pre_tokenizer(source, proto)
    tokenizer.decoder = _build_decoder(proto)
    # The library normalizes the text on each side of an added token alone, unless the token is normalized with it.
    tokens = [token.__getstate__() | {"normalized": bool(steps)} for token in source.added_tokens.values()]
    tokenizer.add_tokens([AddedToken(**token) for token in tokens])
    return tokenizer


def _build_model(source: SentencePieceModel, proto: "ModelProto") -> models.Model:
    byte_fallback = proto.trainer_spec.byte_fallback
    unknown_id = source.processor.unk_id()
    if source.algorithm == "Unigram":
        return models.Unigram([(piece.piece, piece.score) for piece in proto.pieces], unknown_id, byte_fallback)
    if source.algorithm == "word":
        raise ValueError("The `tokenizers` library has nothing like a SentencePiece model of the type 'word'.")
    return models.BPE(
        source.vocabulary(),
        _derive_merges(proto),
        unk_token=source.token_of(unknown_id),
        fuse_unk=True,
        byte_fallback=byte_fallback,
        ignore_merges=bool(_list_user_pieces(proto)),  # no merge leads to those
    )


def _derive_merges(proto: "ModelProto") -> list[tuple[str, str]]:
    """Derive merges from the pieces. sentencepiece joins any neighbours that make a piece, highest score first."""
    scores = {piece.piece: piece.score for piece in proto.pieces if piece.type == piece.NORMAL}
    merges = []
    for piece in sorted(scores, key=scores.__getitem__, reverse=True):
        halves = [(piece[:cut], piece[cut:]) for cut in range(len(piece) - 1, 0, -1)]
        merges += [(left, right) for left, right in halves if left in scores and right in scores]
    return merges


def _list_user_pieces(proto: "ModelProto") -> list[str]:
    """List the pieces that sentencepiece always takes whole."""
    return [piece.piece for piece in proto.pieces if piece.type == piece.USER_DEFINED]


def _build_normalizer_steps(source: SentencePieceModel, proto: "ModelProto") -> list[normalizers.Normalizer]:
    def is_known(character: str) -> bool:
        return proto.trainer_spec.byte_fallback or source.id_of(character) is not None

    settings = proto.normalizer_spec
    steps = charsmap.build_steps(source.to_bytes(), settings.precompiled_charsmap, is_known)
    if settings.remove_extra_whitespaces:
        steps.append(normalizers.Replace(Regex(r"\A +|[ ▁]+\z"), ""))
        steps.append(normalizers.Replace(Regex(" {2,}"), " "))
    if settings.add_dummy_prefix:
        any_token = build_alternation(token.content for token in source.added_tokens.values())
        steps.append(normalizers.Prepend(" "))
        steps.append(normalizers.Replace(Regex(rf"\A (?={any_token})"), ""))  # an added token gets no prefix
    return steps


def _build_pre_tokenizer(source: SentencePieceModel, proto: "ModelProto") -> pre_tokenizers.PreTokenizer:
    steps = [pre_tokenizers.Metaspace(prepend_scheme="never", split=False)]
    user_pieces = _list_user_pieces(proto)
    if user_pieces:
        steps.append(pre_tokenizers.Split(Regex(build_alternation(user_pieces)), "isolated"))
    if proto.trainer_spec.byte_fallback and source.algorithm == "Unigram":
        # Without this cut, the library would read the text "<0x41>" as that byte's piece.
        steps.append(pre_tokenizers.Split(Regex("<(?=0x[0-9A-F]{2}>)"), "merged_with_previous"))
    return pre_tokenizers.Sequence(steps)


def _build_decoder(proto: "ModelProto") -> decoders.Decoder:
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    if proto.normalizer_spec.add_dummy_prefix:
        steps.append(decoders.Replace(Regex(r"\A "), ""))
    return decoders.Sequence(steps)
