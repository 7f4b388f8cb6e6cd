"""Importing this module makes `Trainer` check a hashed model's tokenizer and options before it trains.

The check is one of Trainer's default callbacks, so it also runs in subclasses such as TRL's. It does nothing for any
other model.
"""

from typing import Any

from torch import nn
from torch.utils.data import DataLoader
from transformers.tokenization_utils_base import PreTrainedTokenizerBase
from transformers.trainer import DEFAULT_CALLBACKS
from transformers.trainer_callback import TrainerCallback
from transformers.training_args import TrainingArguments

from hf_tokplug.models.config import HashedConfig, appends_eos
from hf_tokplug.models.heads.causal_lm import APPENDED_EOS_MESSAGE, HashedForCausalLM
from hf_tokplug.models.heads.language_models import LanguageModel


class HashedModelCallback(TrainerCallback):
    """Refuses a tokenizer that is not the model's, and label smoothing where the model must see the labels."""

    def on_train_begin(
        self,
        args: TrainingArguments,
        *state_and_control: object,
        model: nn.Module,
        processing_class: object = None,
        train_dataloader: DataLoader | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(getattr(model, "config", None), HashedConfig):
            return
        # The head may lie inside a wrapper, such as PEFT's.
        head = next((module for module in model.modules() if isinstance(module, LanguageModel)), None)
        for tokenizer in (processing_class, _find_collators_tokenizer(train_dataloader)):
            if isinstance(tokenizer, PreTrainedTokenizerBase):
                model.config.add_tokens_of(tokenizer)
                if isinstance(head, HashedForCausalLM) and appends_eos(tokenizer):
                    raise ValueError(APPENDED_EOS_MESSAGE)
        if args.label_smoothing_factor and head is not None:
            head.check_label_smoothing()

    # A trainer that only predicts or saves is checked when it is made. The collator is known only once training begins.
    on_init_end = on_train_begin


def _find_collators_tokenizer(dataloader: DataLoader | None) -> object:
    collator = getattr(dataloader, "collate_fn", None)
    collator = getattr(collator, "data_collator", collator)  # Trainer may wrap it, to remove unused columns
    return getattr(collator, "tokenizer", None)


DEFAULT_CALLBACKS.append(HashedModelCallback)
