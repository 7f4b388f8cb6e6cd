"""Counts that merge: however a corpus is cut into shards, their sum is the same, and its size is bounded."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields

from hf_tokplug.comparison.counting.items import ItemSample
from hf_tokplug.comparison.counting.robustness import MAX_PROBE_WORDS, Probe
from hf_tokplug.comparison.counting.word_alignment import Agreement

MAX_EXAMPLES = 2
MAX_GROUPS = 1000


def check_group_count(count: int) -> None:
    """Raise a ValueError if a corpus has more groups than a comparison keeps."""
    if count > MAX_GROUPS:
        raise ValueError(
            f"The corpus has more than {MAX_GROUPS:,} groups. Is the group column right? "
            'To read each folder as one group, pass group_by="folder" to read_corpus (--group-by folder).'
        )


@dataclass
class TextCounts:
    """What a group holds, whatever the tokenizer."""

    texts: int = 0
    characters: int = 0
    visible_characters: int = 0  # all but white space
    unspaced_characters: int = 0  # of the scripts that put no spaces between words
    bytes: int = 0
    words: int = 0
    located_words: int = 0  # all but the gold words that do not spell their text
    probes: list[Probe] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)

    def add(self, other: "TextCounts") -> None:
        """Take in the counts of the texts that come next."""
        _add_fields(self, other)
        self.probes = sorted(set(self.probes))[:MAX_PROBE_WORDS]
        del self.examples[MAX_EXAMPLES:]


@dataclass
class TokenCounts:
    """What one tokenizer makes of a group."""

    ids: int = 0
    positions: int = 0
    lookups: int = 0
    exact_texts: int = 0
    lost_characters: int = 0
    split_words: int = 0
    boundaries: Agreement = field(default_factory=Agreement)
    spans: Agreement = field(default_factory=Agreement)
    seconds: float = 0.0
    lengths: Counter[int] = field(default_factory=Counter)
    id_counts: Counter[int] = field(default_factory=Counter)  # of a tokenizer with a vocabulary
    items: ItemSample = field(default_factory=ItemSample)  # of a hashed one
    lossy_passages: list[str] = field(default_factory=list)  # just the first

    def add(self, other: "TokenCounts") -> None:
        """Take in the counts of the texts that come next."""
        _add_fields(self, other)
        del self.lossy_passages[1:]


@dataclass
class Tally:
    """The counts of each group, and of each tokenizer's name and group."""

    groups: defaultdict[str, TextCounts] = field(default_factory=lambda: defaultdict(TextCounts))
    tokens: defaultdict[tuple[str, str], TokenCounts] = field(default_factory=lambda: defaultdict(TokenCounts))

    def add(self, other: "Tally") -> None:
        """Take in the counts of the shard that comes next."""
        for group, text_counts in other.groups.items():
            self.groups[group].add(text_counts)
        for key, token_counts in other.tokens.items():
            self.tokens[key].add(token_counts)


def _add_fields(total: TextCounts | TokenCounts, more: TextCounts | TokenCounts) -> None:
    for one in fields(total):
        value = getattr(total, one.name)
        if isinstance(value, Counter):  # adding two would copy the larger
            value.update(getattr(more, one.name))
        else:
            setattr(total, one.name, value + getattr(more, one.name))
