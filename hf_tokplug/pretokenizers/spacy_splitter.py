"""From a spaCy language, its code or its saved settings, to the pre-tokenizer that splits like it."""

from functools import cache
from inspect import isfunction
from typing import TYPE_CHECKING, Any

from hf_tokplug.pretokenizers.base import PreTokenizer, Settings
from hf_tokplug.pretokenizers.spacy_rules import SpacyRules, describe_rules
from hf_tokplug.pretokenizers.spacy_segmenter import SpacySegmenter, build_blank_pipeline

if TYPE_CHECKING:
    from spacy.language import Language

_SPACY_PACKAGES = ("spacy", "spacy_curated_transformers", "spacy_transformers")


def build_spacy_splitter(name: str, **saved: Any) -> PreTokenizer:
    """Build the splitter with these saved settings, or else with the defaults of the language in its name."""
    settings = saved or _read_default_settings(name.partition(":")[2])
    kind = SpacySegmenter if "segmenter" in settings else SpacyRules
    return kind(name, **settings)


def convert_pipeline(nlp: "Language") -> PreTokenizer:
    """Build the splitter that finds the tokens of a loaded spaCy `Language`, custom rules included."""
    changing = [name for name in nlp.pipe_names if _may_change_tokens(nlp, name)]
    if changing:
        raise ValueError(
            f"Only a spaCy pipeline's tokenizer can be saved, and these components may merge or split its tokens: "
            f"{', '.join(changing)}. Word ids would then not index the Doc. To use the tokenizer alone, make this call "
            f"under `with nlp.select_pipes(disable={changing}):`. To keep their tokens, write a plug-in."
        )
    return build_spacy_splitter(f"spacy:{nlp.lang}", **_read_settings(nlp))


def _may_change_tokens(nlp: "Language", name: str) -> bool:
    """Tell whether a component may retokenize. spaCy's own declare it, but a user's own seldom does."""
    component = nlp.get_pipe(name)
    module = component.__module__ if isfunction(component) else type(component).__module__
    return nlp.get_pipe_meta(name).retokenizes or module.partition(".")[0] not in _SPACY_PACKAGES


@cache
def _read_default_settings(language: str) -> Settings:
    return _read_settings(build_blank_pipeline(language, config={}))


def _read_settings(nlp: "Language") -> Settings:
    from spacy.tokenizer import Tokenizer

    kind = type(nlp.tokenizer)
    if kind is Tokenizer:
        return describe_rules(nlp.tokenizer)
    if not kind.__module__.startswith("spacy.lang."):
        raise ValueError(f"The custom spaCy tokenizer {nlp.tokenizer!r} cannot be saved. Offer it as a plug-in.")
    return {"segmenter": dict(nlp.config["nlp"]["tokenizer"])}
