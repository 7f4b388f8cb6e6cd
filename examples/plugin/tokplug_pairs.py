"""A whole tokenizer from another package: each token is a pair of UTF-8 bytes, or a group of another width.

Install it with `pip install ./examples/plugin`, and then try `tokplug compare -t pairs -t pairs:width=1`.
"""


class Pairs:
    def __init__(self, width: int = 2) -> None:
        if width not in (1, 2, 3):
            raise ValueError(f"width must be 1, 2 or 3, not {width!r}.")
        self.width = width
        self.vocab_size = sum(256**length for length in range(1, width + 1))

    def encode(self, text: str) -> list[tuple[int, int, int]]:
        """The id of each token, with the start and end of the characters that it touches."""
        data = text.encode()
        character_of_byte = [index for index, character in enumerate(text) for _ in character.encode()]
        tokens = []
        for first in range(0, len(data), self.width):
            group = data[first : first + self.width]
            last = first + len(group) - 1
            tokens.append((id_of(group), character_of_byte[first], character_of_byte[last] + 1))
        return tokens

    def decode(self, ids: list[int]) -> str:
        return b"".join(map(group_of, ids)).decode(errors="replace")

    def settings(self) -> dict[str, int]:
        """What a saved folder records. Loading calls `Pairs(**settings)`."""
        return {"width": self.width}


def id_of(group: bytes) -> int:
    """Single bytes are numbered first, then pairs, and so on."""
    shorter_groups = sum(256**length for length in range(1, len(group)))
    return shorter_groups + int.from_bytes(group)


def group_of(index: int, length: int = 1) -> bytes:
    return index.to_bytes(length) if index < 256**length else group_of(index - 256**length, length + 1)
