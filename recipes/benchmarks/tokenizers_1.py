"""Times tokenizers 1.0 for subword_speed.py. transformers cannot import that version, so it has its own process.

Each line of standard input is a tokenizer.json's path, which starts a new tokenizer, or a batch of texts. Each line of
output has the CPU seconds, the seconds by the clock, and the ids.
"""

import json
import sys
import time

from tokenizers import Tokenizer


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if isinstance(request, str):
            source = Tokenizer.from_file(request)
            source.padding = source.truncation = None
            tokenizer = source.compile()
            print("null", flush=True)
            continue
        cpu_start, clock_start = time.process_time(), time.perf_counter()
        ids = [encoding.ids for encoding in tokenizer.encode_batch(request)]
        print(json.dumps([time.process_time() - cpu_start, time.perf_counter() - clock_start, ids]), flush=True)


if __name__ == "__main__":
    main()
