"""A SentencePiece model that matches a tokenizer.json. llama.cpp's converter and slow tokenizers read that file."""

from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from hf_tokplug.adapting.stock.token_bytes import SPACE_MARK
from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

_Piece = ModelProto.SentencePiece


def is_sentencepiece_model(content: bytes) -> bool:
    """Tell it from the text file of tiktoken ranks that goes by the same name. Its first field is a piece."""
    return content.startswith(b"\n")


def start_sentencepiece_model(vocabulary: Vocabulary) -> bytes | None:
    """Write a model without pieces that splits as this tokenizer does, if that is in SentencePiece's way."""
    unknown = vocabulary.unknown_token or "<unk>"  # with byte fallback, a tokenizer.json need not name one
    if not vocabulary.model.get("byte_fallback") or SPACE_MARK not in vocabulary.ids or unknown not in vocabulary.ids:
        return None
    model = ModelProto()
    model.trainer_spec.model_type = TrainerSpec.BPE if vocabulary.algorithm == "BPE" else TrainerSpec.UNIGRAM
    model.trainer_spec.byte_fallback = True
    model.normalizer_spec.name = "identity"
    model.normalizer_spec.remove_extra_whitespaces = False
    model.normalizer_spec.add_dummy_prefix = adds_prefix_space(vocabulary)
    model.pieces.add(piece=unknown, type=_Piece.UNKNOWN)
    return model.SerializeToString()


def adds_prefix_space(vocabulary: Vocabulary) -> bool:
    return vocabulary.tokenizer.encode("a", add_special_tokens=False).tokens[0].startswith(SPACE_MARK)


def replace_pieces(content: bytes, vocabulary: Vocabulary) -> bytes:
    """Give a SentencePiece model the tokens of this vocabulary. Its normalizer and other settings stay."""
    model = ModelProto.FromString(content)
    old_types = {piece.piece: piece.type for piece in model.pieces}
    tokens = sorted(vocabulary.ids, key=vocabulary.ids.__getitem__)
    if ordinary := [token for token in tokens if old_types.get(token) == _Piece.NORMAL]:
        # fairseq's models, such as XLM-R, open with other special tokens than their file does, and add theirs after it.
        opening = list(old_types)[: list(old_types.values()).index(_Piece.NORMAL)]
        in_file = [token for token in opening if token in vocabulary.ids] + tokens[tokens.index(ordinary[0]) :]
        while in_file != tokens and in_file[-1] in vocabulary.added_ids:
            in_file.pop()
        tokens = in_file

    types = dict.fromkeys(vocabulary.added_ids, _Piece.USER_DEFINED)
    types |= {token["content"]: _Piece.CONTROL for token in vocabulary.description["added_tokens"] if token["special"]}
    types |= dict.fromkeys(BYTE_PIECES if model.trainer_spec.byte_fallback else (), _Piece.BYTE) | old_types
    # SentencePiece's BPE has no list of merges. It makes the piece with the highest score first.
    ranks = reversed(list(enumerate(vocabulary.merges)))
    scores = vocabulary.scores or {vocabulary.join(*merge): -float(rank) for rank, merge in ranks}
    last = -float(len(vocabulary.merges))
    del model.pieces[:]
    for token in tokens:
        kind = types.get(token, _Piece.NORMAL)
        model.pieces.add(piece=token, type=kind, score=scores.get(token, last) if kind == _Piece.NORMAL else 0)
    model.trainer_spec.vocab_size = len(tokens)
    return model.SerializeToString()
