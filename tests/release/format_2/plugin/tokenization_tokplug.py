from hf_tokplug import PluginTokenizer  # noqa: F401
