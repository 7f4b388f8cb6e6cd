"""Importing this module teaches the Auto classes our models."""

from transformers.models.auto import modeling_auto

import hf_tokplug
from hf_tokplug.models.config import AUTO_CLASSES, HashedConfig

for auto_class, model_class in AUTO_CLASSES.items():
    getattr(modeling_auto, auto_class).register(HashedConfig, getattr(hf_tokplug, model_class), exist_ok=True)

# Only by this list does Trainer know that its label smoothing must shift the labels.
modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES[HashedConfig.model_type] = AUTO_CLASSES["AutoModelForCausalLM"]
