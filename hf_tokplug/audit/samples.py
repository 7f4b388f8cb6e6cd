"""The inputs on which the checks try a tokenizer, so that an audit needs no corpus."""

from functools import cache

from hf_tokplug.corpus.reader import SAMPLE

ANSWER = "Paris is the capital"
_SYSTEM = {"role": "system", "content": "Be brief"}
_EXCHANGE = [{"role": "user", "content": "Name a city"}, {"role": "assistant", "content": ANSWER}]
_FOLLOW_UP = {"role": "user", "content": "Name another"}
# Each comes with and without a system message, since some templates refuse one and some need one.
ANSWERED_CHATS = [_EXCHANGE, [_SYSTEM, *_EXCHANGE]]
OPEN_CHATS = [[*chat, _FOLLOW_UP] for chat in ANSWERED_CHATS]

# Model-written, to reach the places where two pipelines tend to part.
AWKWARD_TEXTS = [
    "pier  12",
    " a leading space",
    "a trailing space ",
    "two  spaces,\ta tab and\n\na blank line\r\n",
    "It costs $1234567.89, or 3½ × 10².",
    "I'M sure they'll say we've DONE it's",
    "def main():\n    return {'key': values[0]}  # why?\n",
    "https://example.org/a_b-c?x=1&y=2",
    "Café, cafe\u0301, İstanbul and STRAßE",
    "ＦＵＬＬ width, a ﬁne ligature and a no\u00a0break space",
    "👩\u200d💻 🇧🇷 ❤\ufe0f, a zero\u200bwidth space and a bell\x07",
    "camelCaseWord snake_case_word -----.....",
]


@cache
def read_plain_texts() -> list[str]:
    """Read the ordinary sentences that come with the package, in ten languages."""
    return [line for path in sorted(SAMPLE.glob("*.txt")) for line in path.read_text("utf-8").splitlines()]


@cache
def list_characters() -> list[str]:
    """List characters from all over Unicode. Together they hold every byte that UTF-8 uses."""
    code_points = [*range(0x800), *range(0x800, 0x20000, 61), *range(0x20000, 0x110000, 0x10000)]
    return [chr(code) for code in code_points if not 0xD800 <= code < 0xE000]
