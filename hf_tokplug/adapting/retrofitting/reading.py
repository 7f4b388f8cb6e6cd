"""What a teacher and its student make of the same texts, lined up word by word."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from hf_tokplug.adapting.retrofitting.teacher import TOKEN_HEAD, Teacher
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.modeling.positions import Positions

_AFTER_THE_TEXT = 2**40


class Reading(NamedTuple):
    """Words are the student's positions, special tokens included."""

    sentences: Tensor  # [texts, hidden]
    words: Tensor  # [texts, words, hidden]
    logits: Tensor | None  # [texts, labels], or [texts, words, labels]
    is_read: Tensor  # [texts, words]: false at padding, and where the teacher has no piece
    positions: int  # that the backbone saw, in all texts together


class Reader:
    """Runs both models as their users do: truncated, and pooled over ids, so that a long word counts more than once."""

    def __init__(self, teacher: Teacher, student: Any, tokenizer: TrigramTokenizer) -> None:
        self.teacher, self.student, self.tokenizer = teacher, student, tokenizer

    def by_student(self, texts: list[str]) -> Reading:
        inputs, _ = self._encode(self.tokenizer, texts)
        positions = Positions(inputs["input_ids"], inputs["attention_mask"])
        sentences, states, logits = self._run(self.student, inputs)
        if self.teacher.head == TOKEN_HEAD:
            logits = positions.compact(logits)
        return Reading(sentences, positions.compact(states), logits, positions.mask, int(positions.mask.sum()))

    @torch.no_grad()
    def by_teacher(self, texts: list[str]) -> Reading:
        """A word has the mean state of the pieces that end in it, and the logits of the first."""
        inputs, pieces = self._encode(self.teacher.tokenizer, texts)
        sentences, states, logits = self._run(self.teacher.model, inputs)

        spelled, spans = self._encode(self.tokenizer, texts)
        positions = Positions(spelled["input_ids"], spelled["attention_mask"])
        starts = positions.compact(spans[..., 0]).masked_fill(~positions.mask, 2 * _AFTER_THE_TEXT)  # [texts, words]
        word_of_piece = torch.searchsorted(starts, pieces[..., 1] - 1, right=True) - 1  # [texts, pieces]
        numbers = torch.arange(starts.shape[1], device=starts.device)[:, None]
        owns = (word_of_piece[:, None] == numbers) & inputs["attention_mask"][:, None].bool()  # [texts, words, pieces]

        words = owns.float() @ states / owns.sum(2, keepdim=True).clamp(min=1)
        if self.teacher.head == TOKEN_HEAD:
            logits = (owns & (owns.cumsum(2) == 1)).float() @ logits
        return Reading(sentences, words, logits, owns.any(2), int(inputs["attention_mask"].sum()))

    def _encode(self, tokenizer: Any, texts: list[str]) -> tuple[dict[str, Tensor], Tensor]:
        """The model's inputs, and each id's span. The special tokens get spans before and after the text."""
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
        spans, is_special = inputs.pop("offset_mapping"), inputs.pop("special_tokens_mask").bool()
        follows_text = (~is_special).cumsum(1) > 0
        spans[is_special & ~follows_text] = spans.new_tensor([-1, 0])
        spans[is_special & follows_text] = spans.new_tensor([_AFTER_THE_TEXT, _AFTER_THE_TEXT + 1])
        return inputs, spans

    def _run(self, model: Any, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor, Any]:
        output = model(**inputs, output_hidden_states=self.teacher.head is not None, return_dict=True)
        states = output.hidden_states[-1] if self.teacher.head else output.last_hidden_state
        return pool(states, inputs["attention_mask"], self.teacher.modules.pooling), states, output.get("logits")


def pool(states: Tensor, attention_mask: Tensor, pooling: str) -> Tensor:
    is_real = attention_mask.bool()[..., None]
    if pooling == "cls":
        return states[:, 0]
    if pooling == "max":
        return states.masked_fill(~is_real, -torch.inf).amax(1)
    return (states * is_real).sum(1) / is_real.sum(1).clamp(min=1)


def in_common(ours: Reading, theirs: Reading) -> tuple[Reading, Reading]:
    """Both with `words`, and the logits of a token head, as flat rows: one for each word that both have read."""
    width = min(ours.is_read.shape[1], theirs.is_read.shape[1])  # truncation may cut the two at different words
    shared = ours.is_read[:, :width] & theirs.is_read[:, :width]

    def flatten(reading: Reading) -> Reading:
        logits = reading.logits
        if logits is not None and logits.ndim == 3:
            logits = logits[:, :width][shared]
        return reading._replace(words=reading.words[:, :width][shared], logits=logits, is_read=shared)

    return flatten(ours), flatten(theirs)
