"""The pretrained model that is to get another vocabulary, with its tokenizer and the files that they came from."""

import torch
from transformers.modeling_utils import PreTrainedModel
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.checks import check_model, check_sizes, read_vocabulary, read_vocabulary_axes
from hf_tokplug.adapting.stock.folder.source_folder import SourceFolder
from hf_tokplug.adapting.stock.folder.tokenizer_files import TokenizerFiles
from hf_tokplug.adapting.stock.model import change_rows, count_rows, share_weights
from hf_tokplug.adapting.stock.named_ids import find_named_ids
from hf_tokplug.adapting.stock.states import is_bidirectional
from hf_tokplug.models.backbone import count_positions

_MAX_PASSAGE_LENGTH = 128  # enough for a sentence or two
_LARGEST_PADDING_MULTIPLE = 128


class Source:
    """Everything about the source that the stages need. Making one refuses what cannot be adapted.

    Attributes:
        model: The caller's model, which is never changed.
        axes: The names of its tensors that have a row for each id, and the axis along which those rows lie.
        teacher: Its frozen twin, which does the work. On a CPU it is in float32, where half precision is far slower.
        vocabulary: The tokenizer as it encodes in memory.
        tokenizer_files: The tokenizer as its files describe it. A tokenizer class may override parts of those.
        start_id: The id that a causal model reads before a text, so that the text's first token is predicted too.
    """

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, revision: str | None) -> None:
        check_model(model)
        self.model = model
        self.axes = read_vocabulary_axes(model)
        self.tokenizer = tokenizer
        self.vocabulary = read_vocabulary(tokenizer)
        check_sizes(model, self.vocabulary)
        self.folder = SourceFolder.find(model, tokenizer, revision)
        self.tokenizer_files = TokenizerFiles.describe(tokenizer, self.folder.tokenizer_files)

        self.teacher = share_weights(model, torch.float32 if model.device.type == "cpu" else model.dtype)
        self.is_bidirectional = is_bidirectional(self.teacher)
        self.is_causal = not self.is_bidirectional and model.get_output_embeddings() is not None
        self.is_seq2seq = model.config.is_encoder_decoder and model.get_output_embeddings() is not None
        self.max_length = min(count_positions(model) or _MAX_PASSAGE_LENGTH, _MAX_PASSAGE_LENGTH)
        start_id = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        self.start_id = start_id if self.is_causal else None

    @property
    def has_left_head_behind(self) -> bool:
        """Whether the saved folder would name a causal model whose head we do not have. A sentence model needs none."""
        causal_class = MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(self.model.config.model_type)
        is_saved_as_causal = bool(self.folder.weights) and causal_class in (self.model.config.architectures or ())
        return is_saved_as_causal and self.model is self.model.base_model and not self.folder.modules.files

    def change_rows(self, change: VocabularyChange, untie: bool = False) -> PreTrainedModel:
        """Make a frozen model like the teacher for another vocabulary, with mean rows."""
        return change_rows(self.teacher, self.axes, change, self.tokenizer.eos_token_id, untie)

    def find_named_ids(self) -> set[int]:
        """Find the ids that the model's configurations, its post-processor and the tokenizer's roles refer to."""
        ids = {*find_named_ids(self.model.config), *self.tokenizer.all_special_ids, *self.vocabulary.template_ids}
        if self.model.can_generate():
            ids |= find_named_ids(self.model.generation_config)
        return {index for index in ids if 0 <= index < self.vocabulary.size}

    def pad_rows(self, size: int) -> int:
        """Pad a new embedding matrix to the same multiple as the source's, if that is padded for fast kernels."""
        rows = count_rows(self.model)
        largest_power_of_two = rows & -rows
        multiple = min(largest_power_of_two, _LARGEST_PADDING_MULTIPLE) if rows > self.vocabulary.size else 1
        return size + -size % multiple
