"""What a teacher and its student make of the same texts, lined up word by word."""

from typing import NamedTuple

import torch
from torch import Tensor
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.retrofitting.teacher import TOKEN_HEAD, Teacher
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.models.positions import Positions, masked_mean
from hf_tokplug.models.word_layout import read_words

_AFTER_THE_TEXT = 2**40


class Reading(NamedTuple):
    """Words are the student's positions, special tokens included."""

    sentences: Tensor  # [texts, hidden]
    words: Tensor  # [texts, words, hidden]
    logits: Tensor | None  # [texts, labels], or [texts, words, labels]
    is_read: Tensor  # [texts, words]: false at padding, and where the teacher has no piece
    positions: int  # that the backbone saw, in all texts together


class Reader:
    """Runs both models as their users do: truncated, and pooled as sentence-transformers pools them."""

    def __init__(self, teacher: Teacher, student: PreTrainedModel, tokenizer: TrigramTokenizer) -> None:
        self.teacher = teacher
        self.student = student
        self.tokenizer = tokenizer

    def run_student(self, texts: list[str]) -> Reading:
        """A word has the state and the logits of its position."""
        inputs, _ = self._encode(self.tokenizer, texts)
        positions = self._positions(inputs)
        states, logits = self._run(self.student, inputs)
        words = positions.compact(states)
        sentences = pool(words, positions.mask, self.teacher.modules.pooling)
        if self.teacher.head == TOKEN_HEAD:
            logits = positions.compact(logits)
        return Reading(sentences, words, logits, positions.mask, int(positions.mask.sum()))

    @torch.no_grad()
    def run_teacher(self, texts: list[str]) -> Reading:
        """A word has the mean state of the pieces that end in it, and the logits of the first."""
        inputs, pieces = self._encode(self.teacher.tokenizer, texts)
        states, logits = self._run(self.teacher.model, inputs)
        sentences = pool(states, inputs["attention_mask"], self.teacher.modules.pooling)
        has_piece = self._match_pieces_to_words(texts, pieces) & inputs["attention_mask"][:, None].bool()
        words = has_piece.float() @ states / has_piece.sum(2, keepdim=True).clamp(min=1)
        if self.teacher.head == TOKEN_HEAD:
            is_first_piece = has_piece & (has_piece.cumsum(2) == 1)
            logits = is_first_piece.float() @ logits
        return Reading(sentences, words, logits, has_piece.any(2), int(inputs["attention_mask"].sum()))

    def _match_pieces_to_words(self, texts: list[str], piece_spans: Tensor) -> Tensor:
        """[texts, words, pieces]: whether the teacher's piece ends in the student's word."""
        inputs, spans = self._encode(self.tokenizer, texts)
        positions = self._positions(inputs)
        word_starts = positions.compact(spans[..., 0]).masked_fill(~positions.mask, 2 * _AFTER_THE_TEXT)
        last_characters = piece_spans[..., 1] - 1
        word_of_piece = torch.searchsorted(word_starts, last_characters, right=True) - 1
        words = torch.arange(word_starts.shape[1], device=word_starts.device)
        return word_of_piece[:, None, :] == words[:, None]

    def _positions(self, inputs: dict[str, Tensor]) -> Positions:
        return Positions(read_words(self.student.config, inputs["input_ids"], inputs["attention_mask"]))

    def _encode(self, tokenizer: PreTrainedTokenizerBase, texts: list[str]) -> tuple[dict[str, Tensor], Tensor]:
        """Give the model's inputs, and each id's span. The special tokens get spans before and after the text."""
        inputs = tokenizer(
            texts,
            padding=True,
            padding_side="right",
            truncation=True,
            max_length=self.teacher.max_length,
            return_attention_mask=True,
            return_offsets_mapping=True,
            return_special_tokens_mask=True,
            return_tensors="pt",
        ).to(self.teacher.device)
        spans = inputs.pop("offset_mapping")
        is_special = inputs.pop("special_tokens_mask").bool()
        follows_text = (~is_special).cumsum(1) > 0
        spans[is_special & ~follows_text] = spans.new_tensor([-1, 0])
        spans[is_special & follows_text] = spans.new_tensor([_AFTER_THE_TEXT, _AFTER_THE_TEXT + 1])
        return inputs, spans

    def _run(self, model: PreTrainedModel, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor | None]:
        """Compute each id's state, and the logits if there is a head."""
        output = model(**inputs, output_hidden_states=self.teacher.head is not None, return_dict=True)
        states = output.hidden_states[-1] if self.teacher.head else output.last_hidden_state
        return states, output.get("logits")


def pool(states: Tensor, attention_mask: Tensor, pooling: str) -> Tensor:
    """Pool [texts, positions, hidden] to [texts, hidden], as sentence-transformers pools."""
    is_real = attention_mask.bool()
    if pooling == "cls":
        return states[:, 0]
    if pooling == "max":
        return states.masked_fill(~is_real[..., None], -torch.inf).amax(1)
    return masked_mean(states, is_real)


def select_common_words(ours: Reading, theirs: Reading) -> tuple[Reading, Reading]:
    """Flatten `words`, and the logits of a token head, to one row for each word that both have read."""
    width = min(ours.is_read.shape[1], theirs.is_read.shape[1])  # truncation may cut the two at different words
    shared = ours.is_read[:, :width] & theirs.is_read[:, :width]

    def flatten(reading: Reading) -> Reading:
        logits = reading.logits
        if logits is not None and logits.ndim == 3:
            logits = logits[:, :width][shared]
        return reading._replace(words=reading.words[:, :width][shared], logits=logits, is_read=shared)

    return flatten(ours), flatten(theirs)
