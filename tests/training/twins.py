"""A slow, obvious twin of training's first pass."""

import re
from collections import Counter
from itertools import pairwise


def chunks(text, pre_tokenizer):
    """Cut after each word, and before it too unless white space is there."""
    cuts = {0, len(text)}
    for start, end in pre_tokenizer.spans(text):
        cuts.add(end)
        if not text[start - 1].isspace():
            cuts.add(start)
    return [text[start:end] for start, end in pairwise(sorted(cuts))]


def count_words(texts, special_token, pre_tokenizer, own_splitter):
    """Each chunk of each text goes through the very splitter that encoding uses."""
    counts = Counter()
    for text in texts:
        if text.isspace():
            continue
        for span in re.split(re.escape(special_token), text):
            for chunk in chunks(span, pre_tokenizer):
                counts.update(word for word, _ in own_splitter.pre_tokenize_str(chunk))
    return counts
