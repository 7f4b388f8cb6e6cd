"""Random texts that are dense in what tokenizers get wrong."""

from tests import suite

GROUPS = [
    [" "] * 6
    + ["  ", "   ", "\n", "\r\n", "\r", "\t", "\n\n", " \n ", "\xa0", "\u2003", "\u3000", "\x85", "\u2028", "\x1c"],
    ["a", "b", "ab", "abc", "A", "the", "The", "THE", "e", "s", "I", "camelCase", "ÉCOLE", "ǅ", "ʰ", "İ", "ß", "ΟΔΟΣ"],
    ["'", "'s", "'S", "'t", "'re", "'VE", "'ll", "'lL", "'d", "'m", "'ſ", "’s", "n't", "'r", " do not"],
    ["1", "23", "4567", "٣", "½", "²", "Ⅷ", "①", ".", ",", "!", "...", "/", "//", "-", "_", "#", "##", "$", "。", "«"],
    [
        "\u0301",
        "\u0323",
        "\u0308",
        "\u0344",
        "\u0338",
        "\u0345",
        "é",
        "ệ",
        "Å",
        "\u212b",
        "\u0f73",
        "\u1b44",
        "\u302e",
        "\U0001d165",
    ],
    [
        "क",
        "\u093c",
        "\u094d",
        "\u0958",
        "ে",
        "া",
        "\u09cb",
        "ก",
        "ำ",
        "่",
        "ั",
        "ب",
        "\u064e",
        "\u0651",
        "\u0654",
        "ا",
        "\u0600",
    ],
    [
        "中",
        "文",
        "\uf900",
        "\U00020000",
        "ｶ",
        "ﾞ",
        "か",
        "\u3099",
        "한",
        "가",
        "\u1100",
        "\u1161",
        "\u11a8",
        "ㅏ",
        "ﬁ",
        "ﷺ",
        "™",
        "¨",
        "Ａ",
    ],
    ["\u200d", "\u200c", "\u200b", "\ufe0f", "\ufeff", "\xad", "😀", "👩", "\U0001f3fd", "©", "🇩", "🇪", "\U000e0067"],
    [
        "\x00",
        "\x01",
        "\x04",
        "\x7f",
        "\x9f",
        "\ufffd",
        "\ue000",
        "\U0010ffff",
        "\u0378",
        "\ufdd0\ufdd1",
        "▁",
        "▁▁",
        "Ġ",
        "Ċ",
    ],
    [
        "<s>",
        "</s>",
        "<pad>",
        "<unk>",
        "<|x|>",
        "<|x",
        "<",
        ">",
        "＜s＞",
        "<0x41>",
        "</w>",
        "[MASK]",
        "<mask>",
        "<|endoftext|>",
    ],
]


def draw_text(rng, most_pieces=24):
    groups = [GROUPS[0], GROUPS[1], *rng.choices(GROUPS, k=rng.randrange(4))]
    pieces = []
    for _ in range(rng.randrange(most_pieces)):
        chance = rng.random()
        if chance < 0.85:
            pieces.append(rng.choice(rng.choice(groups)))
        elif chance < 0.92:
            line = rng.choice(suite.CORPUS)
            start = rng.randrange(len(line))
            pieces.append(line[start : start + rng.randrange(60)])
        elif chance < 0.98:
            pieces.append(
                chr(rng.choice([rng.randrange(0x3400), rng.randrange(0xA000, 0xD800), rng.randrange(0xF900, 0x20000)]))
            )
        else:
            pieces.append(rng.choice(rng.choice(groups)) * rng.randrange(150))
    return "".join(pieces)
