"""Times tokenizers 1.0 for subword_speed.py. transformers cannot import that version, so it has its own process.

Each line of standard input is a tokenizer.json's path, which starts a new tokenizer, or a batch of texts. Each line of
output has a batch's `Seconds` and its ids.
"""

import json
import sys
from functools import partial

from tokenizers import Tokenizer

from timer import measure_with_result


def encode(tokenizer: Tokenizer, texts: list[str]) -> list[list[int]]:
    return [encoding.ids for encoding in tokenizer.encode_batch(texts)]


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if isinstance(request, str):
            source = Tokenizer.from_file(request)
            source.padding = source.truncation = None
            tokenizer = source.compile()
            print("null", flush=True)
        else:
            print(json.dumps(measure_with_result(partial(encode, tokenizer, request))), flush=True)


if __name__ == "__main__":
    main()
