"""Importing this module teaches `AutoConfig` the configuration of a hashed model."""

from transformers.models.auto.configuration_auto import AutoConfig

from hf_tokplug.models.config import HashedConfig

AutoConfig.register(HashedConfig.model_type, HashedConfig, exist_ok=True)
