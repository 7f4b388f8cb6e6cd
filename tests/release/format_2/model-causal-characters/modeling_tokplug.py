from hf_tokplug import HashedConfig, HashedModel, HashedForSequenceClassification, HashedForTokenClassification, HashedForMaskedLM, HashedForCausalLM  # noqa
