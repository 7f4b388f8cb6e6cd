"""What differs between two tokenizers that should be the same."""

from collections import defaultdict
from collections.abc import Iterator

from hf_tokplug.audit.finding import Finding, Severity, name_some
from hf_tokplug.audit.samples import ANSWERED_CHATS, AWKWARD_TEXTS, OPEN_CHATS, list_characters, read_plain_texts
from hf_tokplug.audit.shrinking import shrink
from hf_tokplug.audit.subject import Subject
from hf_tokplug.engines.subword.tokenizer_json.parts import describe, differ_beyond_ties

_MOST_MERGES_TRIED = 200


def check_differences(subject: Subject) -> Iterator[Finding]:
    other = subject.other
    if other is None:
        return
    comparisons = [_compare_vocabularies, _compare_texts, _compare_special_tokens]
    if not subject.is_vocabulary_file and not other.is_vocabulary_file:
        comparisons += [_compare_roles, _compare_templates]
    for compare in comparisons:
        yield from compare(subject, other)


def _compare_vocabularies(one: Subject, other: Subject) -> Iterator[Finding]:
    ids, other_ids = one.token_ids, other.token_ids
    if unshared := sorted(ids.keys() ^ other_ids.keys(), key=(other_ids | ids).__getitem__):
        message = f"Only one of the two has {name_some(unshared)}."
        yield _differ(message, _show_tokens(one, other, unshared), tokens=unshared)
    if moved := sorted((token for token in ids if other_ids.get(token, ids[token]) != ids[token]), key=ids.__getitem__):
        yield _differ(f"The two have other ids for {name_some(moved)}.", _show_tokens(one, other, moved), tokens=moved)


def _compare_texts(one: Subject, other: Subject) -> Iterator[Finding]:
    """Find a text that the two cut differently, and tell whether the cause lies before the model or in it."""
    differing = _list_differing(one, other, [*read_plain_texts(), *AWKWARD_TEXTS, *list_characters()])

    def is_encoded_differently(text: str) -> bool:
        return bool(_list_differing(one, other, [text]))

    def is_split_differently(text: str) -> bool:
        return one.split_words(text) != other.split_words(text) and is_encoded_differently(text)

    if found := next(filter(is_split_differently, differing), None):
        message = "The two normalize text or split it into words differently."
        yield _differ(message, _show_text(one, other, shrink(found, is_split_differently)))
    elif one.token_ids == other.token_ids:  # otherwise the vocabularies explain what is left
        differing += _list_differing(one, other, _list_token_texts(one) + _list_contested_texts(one, other))
        if differing:
            text = shrink(differing[0], is_encoded_differently)
            message = "The two have the same tokens but choose others, so their merges, scores or settings differ."
            yield _differ(message, _show_text(one, other, text))


def _compare_roles(one: Subject, other: Subject) -> Iterator[Finding]:
    roles, other_roles = one.tokenizer.special_tokens_map, other.tokenizer.special_tokens_map
    if changed := sorted(role for role in roles | other_roles if roles.get(role) != other_roles.get(role)):
        example = f"{changed[0]} is {roles.get(changed[0])!r} here, and {other_roles.get(changed[0])!r} in the other."
        yield _differ(f"The two have other special tokens as {', '.join(changed)}.", example)


def _compare_special_tokens(one: Subject, other: Subject) -> Iterator[Finding]:
    around, other_around = (subject.tokenize("", add_special_tokens=True) for subject in (one, other))
    if around != other_around:
        example = f"The empty text becomes {around} here, and {other_around} in the other."
        yield _differ("The two add other special tokens to a text.", example)


def _compare_templates(one: Subject, other: Subject) -> Iterator[Finding]:
    if one.tokenizer.chat_template == other.tokenizer.chat_template:
        return
    for messages in ANSWERED_CHATS + OPEN_CHATS:
        chat, other_chat = (next(iter(each.render_chats([messages])), None) for each in (one, other))
        if chat != other_chat:
            example = f"A chat becomes {chat!r} here, and {other_chat!r} in the other."
            yield _differ("The chat templates differ.", example)
            return
    message = "The chat templates differ, but not for plain chats. They may do so for tools or other options."
    yield _differ(message, f"Both write {one.answered_chats[:1]}.", severity="warning")


def _differ(message: str, example: str, severity: Severity = "error", tokens: list[str] | None = None) -> Finding:
    remedy = "Give a model the tokenizer that it was trained with, and pin its revision."
    return Finding("differs", severity, message, example, remedy, tuple(tokens or ()))


def _list_token_texts(subject: Subject) -> list[str]:
    texts = list(subject.vocabulary.texts.values()) if subject.vocabulary else []
    return texts + [f"one {token} two{token}three" for token in subject.tokenizer.get_added_vocab()]


def _list_contested_texts(one: Subject, other: Subject) -> list[str]:
    """List texts in which a merge that has moved competes with another for a token, as "ab" and "bc" do in "abc"."""
    if one.vocabulary is None or one.backend is None or other.backend is None:
        return []
    merges, other_merges = (describe(backend.model).get("merges", []) for backend in (one.backend, other.backend))
    followers, leaders = defaultdict(list), defaultdict(list)
    for left, right in merges:
        followers[left].append(right)
        leaders[right].append(left)
    moved = [merge for merge, other_merge in zip(merges, other_merges, strict=False) if merge != other_merge]
    triples = []
    for left, right in moved[:_MOST_MERGES_TRIED]:
        triples += [(left, right, follower) for follower in followers[right]]
        triples += [(leader, left, right) for leader in leaders[left]]
    return [b"".join(map(one.vocabulary.read_bytes, triple)).decode(errors="ignore") for triple in triples]


def _list_differing(one: Subject, other: Subject, texts: list[str]) -> list[str]:
    rows = zip(texts, one.encode(texts), other.encode(texts), strict=True)
    return [text for text, ids, other_ids in rows if differ_beyond_ties(one.backend, ids, other_ids)]


def _show_tokens(one: Subject, other: Subject, tokens: list[str]) -> str:
    """Show a text on which one of these tokens makes a difference, or else the first token's ids."""
    vocabularies = [subject.vocabulary for subject in (one, other) if subject.vocabulary]
    texts = [
        next((each.texts[token] for each in vocabularies if token in each.texts), token) for token in tokens[:2000]
    ]
    if differing := _list_differing(one, other, texts):
        return _show_text(one, other, differing[0])
    first = tokens[0]
    return f"{first!r} has the id {one.token_ids.get(first)} here, and {other.token_ids.get(first)} in the other."


def _show_text(one: Subject, other: Subject, text: str) -> str:
    here, there = (f"{subject.tokenize(text)} = {subject.encode([text])[0]}" for subject in (one, other))
    return f"{text!r} becomes {here} here, and {there} in the other."
