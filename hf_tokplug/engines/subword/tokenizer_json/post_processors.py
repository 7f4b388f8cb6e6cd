"""A post-processor's special tokens: where it puts them, and how it follows a change of their ids."""

from collections.abc import Callable

from tokenizers import Tokenizer, models

from hf_tokplug.batching.template import Part, Template
from hf_tokplug.core.files import JsonObject


def read_template(source: Tokenizer, pair: bool) -> Template:
    """Find out what the post-processor does, by running it on texts of one token."""
    toy = Tokenizer(models.WordLevel({"a": 0}, unk_token="a"))
    if source.post_processor is not None:
        toy.post_processor = source.post_processor
    row = toy.encode("a", "a" if pair else None)
    columns = zip(row.special_tokens_mask, row.sequence_ids, row.ids, row.type_ids, strict=True)
    return tuple(Part(None if special else sequence, index, type_id) for special, sequence, index, type_id in columns)


def replace_tokens(post_processor: JsonObject, replace: Callable[[str, int], tuple[str, int | None]]) -> JsonObject:
    """Give each special token of a post-processor the string and the id that `replace` returns for its old ones.

    A template may list tokens that it never inserts. Such a token is dropped if its new id is None.
    """
    changes: JsonObject = {
        role: list(replace(*post_processor[role])) for role in post_processor.keys() & {"cls", "sep"}
    }
    if "special_tokens" in post_processor:
        changes["special_tokens"] = {}
        for name, special in post_processor["special_tokens"].items():
            replaced = list(map(replace, special["tokens"], special["ids"]))
            ids = [index for _, index in replaced]
            if None not in ids:
                changes["special_tokens"][name] = special | {"tokens": [token for token, _ in replaced], "ids": ids}
    if "processors" in post_processor:
        changes["processors"] = [replace_tokens(step, replace) for step in post_processor["processors"]]
    return post_processor | changes
