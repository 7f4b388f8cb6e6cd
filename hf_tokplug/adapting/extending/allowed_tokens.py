"""Which tokens may be added: none that changes the ids of the text in `keep`, and none with a long number."""

import re
from collections.abc import Callable

from hf_tokplug.adapting.extending.word_counting import WordReader
from hf_tokplug.adapting.stock.token_bytes import TokenBytes
from hf_tokplug.adapting.texts import read_texts
from hf_tokplug.corpus.reader import Corpus, CorpusSource
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

_ASCII = "".join(map(chr, range(128)))
_MAX_DIGITS = 4  # GPT-2 has a token of sixteen zeros, which is no reason to allow a card number
_DIGITS = re.compile(r"\d+")


def build_token_filter(keep: CorpusSource | None, vocabularies: list[Vocabulary]) -> Callable[[str], bool]:
    """Build the test of a new token. The vocabularies are the same tokens behind each pipeline that may read them.

    A token that does not occur in a text cannot change its ids, under any algorithm. A source whose tokens hold few
    digits has learned its arithmetic on such tokens, and a long number is more likely to be private.
    """
    vocabulary = vocabularies[0]
    readers = list(map(WordReader, vocabularies))
    keeps_ascii, kept_texts = _parse_keep(keep)
    # What the model sees of ASCII is not all ASCII: a space may become "Ġ" or "▁".
    alphabet = set("".join(readers[0].split(" ".join(_ASCII)))) if keeps_ascii else set()
    kept_words = "\0".join(
        {word for text in kept_texts for reader in readers for word in reader.split(text, cut_long=False)}
    )
    bytes_of = TokenBytes(vocabulary)

    def count_digits(token: str) -> int:
        return max(map(len, _DIGITS.findall(bytes_of(token).decode(errors="replace"))), default=0)

    ordinary = (token for token in vocabulary.ids if token not in vocabulary.placeholders and token[:1] not in "[<")
    max_digits = min(max([1, *map(count_digits, ordinary)]), _MAX_DIGITS)

    def is_allowed(token: str) -> bool:
        text = vocabulary.strip_marks(token)
        return not alphabet.issuperset(text) and text not in kept_words and count_digits(token) <= max_digits

    return is_allowed


def _parse_keep(keep: CorpusSource | None) -> tuple[bool, list[str]]:
    """Tell whether all ASCII text is to be kept, and read the other texts that are."""
    if keep is None:
        return False, []
    items = keep if isinstance(keep, list | tuple) else [keep]
    others = [item for item in items if not (isinstance(item, str) and item == "ascii")]
    keeps_ascii = len(others) < len(items)
    corpora = others if all(isinstance(item, Corpus) for item in others) else [others if items is keep else keep]
    texts = [text for corpus in corpora for text in read_texts(corpus)]
    if not texts and not keeps_ascii:
        raise ValueError('keep holds no text. Give it "ascii", texts whose ids must stay, or None.')
    return keeps_ascii, texts
