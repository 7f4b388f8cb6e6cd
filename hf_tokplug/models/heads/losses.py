"""Moved to `hf_tokplug.models.losses`."""

from hf_tokplug.models.losses import IGNORED, cross_entropy

__all__ = ["IGNORED", "cross_entropy"]
