"""SentencePiece's normalization rules as steps of the `tokenizers` library.

sentencepiece replaces the longest sequence that has a rule. The library's `Precompiled` reads the same rules, but goes
by grapheme clusters: it does not compose Hangul, and of "e" with two accents it drops the second. So it is left only
the single characters. The rules for sequences are those of Unicode's composition, which `NFC` carries out.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from sentencepiece import SentencePieceNormalizer
from tokenizers import Regex, normalizers

# Two noncharacters, which no rule changes. They are put into the text as separators, and taken out again.
_END_OF_RULE = "\ufdee"
_APART = "\ufdef"


def read_rules(model_file: bytes) -> dict[str, str]:
    """Read what each normalization rule replaces, and with what. The model must have rules."""
    return dict(SentencePieceNormalizer(model_proto=model_file).decompile())


def build_steps(model_file: bytes, charsmap: bytes, is_known: Callable[[str], bool]) -> list[normalizers.Normalizer]:
    """Build the steps for a `precompiled_charsmap`. `is_known` tells whether a character can give an id."""
    if not charsmap:
        return []
    # In a pattern, \K starts the match where it stands, \O is any character, and \Y is a position within a cluster.
    one_by_one = [
        normalizers.Replace(Regex(r"\O\K\Y"), _APART),
        normalizers.Precompiled(charsmap),
        normalizers.Replace(_APART, ""),
    ]
    sequences = {source: target for source, target in read_rules(model_file).items() if len(source) > 1}
    if not sequences:
        return one_by_one
    # NFC would also reorder marks and compose what has no rule. It does neither across a noncharacter.
    mark_ends = normalizers.Replace(Regex(rf"{build_alternation(sequences)}\K|\O\K\Y|\p{{Cc}}\K"), _END_OF_RULE)
    composing = [*one_by_one, normalizers.NFC()]
    exceptions = _build_exceptions(sequences, normalizers.Sequence(composing), is_known)
    return [mark_ends, *exceptions, *composing, normalizers.Replace(_END_OF_RULE, "")]


def _build_exceptions(
    rules: Mapping[str, str], composing: normalizers.Normalizer, is_known: Callable[[str], bool]
) -> list[normalizers.Normalizer]:
    """Build steps for the rules that NFC misses, such as those of a newer Unicode, if they move ids."""
    results = composing.normalize_str(_END_OF_RULE.join(rules)).split(_END_OF_RULE)
    sources_by_target = defaultdict(list)
    for (source, target), result in zip(rules.items(), results, strict=True):
        if result != target and any(map(is_known, result + target)):
            sources_by_target[target].append(source)
    return [
        normalizers.Replace(Regex(f"{build_alternation(sources)}(?={_END_OF_RULE})"), target)
        for target, sources in sources_by_target.items()
    ]


def build_alternation(strings: Iterable[str]) -> str:
    r"""Build a pattern for the longest of these strings. Characters after which the same may follow share a class.

    >>> build_alternation(["ax", "bx", "b", "cx"])
    '(?:[ac](?:[x])|[b](?:[x])?)'
    """
    rests_by_first = defaultdict(list)
    may_end = False
    for string in strings:
        if string:
            rests_by_first[string[0]].append(string[1:])
        else:
            may_end = True
    if not rests_by_first:
        return ""

    firsts_by_rests = defaultdict(list)
    for first, rests in sorted(rests_by_first.items()):
        escaped = first if first.isalnum() else rf"\x{{{ord(first):x}}}"
        firsts_by_rests[frozenset(rests)].append(escaped)
    branches = "|".join(f"[{''.join(firsts)}]{build_alternation(rests)}" for rests, firsts in firsts_by_rests.items())
    return f"(?:{branches})?" if may_end else f"(?:{branches})"
