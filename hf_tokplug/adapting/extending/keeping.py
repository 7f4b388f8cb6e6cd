"""The `keep` argument: which entries may be added without changing the ids of some text."""

from collections.abc import Callable

from hf_tokplug.adapting.extending.word_counting import WordReader
from hf_tokplug.adapting.stock.vocabulary import Vocabulary
from hf_tokplug.corpus.reader import CorpusSource, read_corpus

_ASCII = "".join(map(chr, range(128)))


def harmless_entries(keep: CorpusSource | None, vocabulary: Vocabulary) -> Callable[[str], bool]:
    """A test of new entries. One that does not occur in a text cannot change its ids, under any algorithm."""
    if keep is None:
        return lambda entry: True
    reader = WordReader(vocabulary)
    if isinstance(keep, str) and keep == "ascii":
        # What the model sees of ASCII is not all ASCII: a space may become "Ġ" or "▁".
        alphabet = set("".join(reader.words(" ".join(_ASCII))))
        return lambda entry: not alphabet.issuperset(vocabulary.text_of(entry))
    words = {word for text in read_corpus(keep).texts() for word in reader.words(text)}
    if not words:
        raise ValueError('keep holds no text. Give it "ascii", texts whose ids must stay, or None.')
    all_words = "\0".join(words)
    return lambda entry: vocabulary.text_of(entry) not in all_words
