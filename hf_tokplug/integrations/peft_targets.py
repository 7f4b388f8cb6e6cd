"""Importing this module gives LoRA default targets for a hashed model, which PEFT looks up by the model's type."""

from peft.utils.constants import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING

from hf_tokplug.serialization.model_match import MODEL_TYPE

# All hashed models have one type, so these are the query and value projections under the names of many backbones.
TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING[MODEL_TYPE] = [
    *("q_proj", "v_proj"),  # Llama, BART
    *("query", "value"),  # BERT, RoBERTa
    *("q", "v"),  # T5, MPNet
    *("q_lin", "v_lin"),  # DistilBERT
    *("query_proj", "value_proj"),  # DeBERTa
    *("c_attn", "query_key_value", "qkv_proj", "Wqkv"),  # one matrix in GPT-2, GPT-NeoX, Phi-3 and ModernBERT
]
