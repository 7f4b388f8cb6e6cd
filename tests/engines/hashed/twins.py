"""Slow, obvious twins of the vectorised packing and hashing."""

from hf_tokplug.core.unicode_tables import lower_case_shifts

MASK = 2**64 - 1


def pack(word, after_space):
    per_id = max(n for n in range(1, 9) if ord(max(word)) < 2 ** (56 // n))
    ids = []
    for start in range(0, len(word), per_id):
        piece = word[start : start + per_id]
        payload = sum(ord(character) << slot * (56 // len(piece)) for slot, character in enumerate(piece))
        flags = 2**59 if start else 2**60 * after_space
        ids.append(2**61 + flags + (len(piece) - 1) * 2**56 + payload)
    return ids


def splitmix(state, seed):
    z = (state + (seed + 1) * 0x9E3779B97F4A7C15) & MASK
    z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & MASK
    z = ((z ^ z >> 27) * 0x94D049BB133111EB) & MASK
    return z ^ z >> 31


def fingerprint(word, num_buckets, num_hashes, lowercase_hashes, word_hashes):
    def trigrams(lower):
        shifts = lower_case_shifts()
        codes = [ord(c) + (int(shifts[ord(c)]) if lower and ord(c) < len(shifts) else 0) for c in word]
        codes = [0x110000, *codes, 0x110000]
        return [codes[i] * 2**42 + codes[i + 1] * 2**21 + codes[i + 2] for i in range(len(word))]

    def bucket(key, seed):
        return (splitmix(key, seed) >> 32) * num_buckets >> 32

    cased = num_hashes - lowercase_hashes
    whole = sum(splitmix(key + splitmix(place, 0), 0) for place, key in enumerate(trigrams(lower=not cased)))
    buckets = {bucket(key, seed) for seed in range(num_hashes) for key in trigrams(lower=seed >= cased)}
    return buckets | {bucket(whole, 16 + seed) for seed in range(word_hashes)}


def spell_in_bytes(words, lexicon=()):
    ids = []
    for word in words:
        *inner, last = word.encode()
        ids += [1536 + lexicon.index(word)] if word in lexicon else [*(1024 + byte for byte in inner), 1280 + last]
    return ids


def as_lists(bags):
    """Each word's buckets, and whether it follows a space."""
    buckets = [part.tolist() for part in bags.buckets.split(bags.sizes.tolist())]
    return list(zip(buckets, bags.after_space.tolist(), strict=True))


def bags_in_torch(reader, ids, starts):
    """What an embedding adds up on a GPU: a word's spelled bag and its small id's, one of which is empty."""
    first_ids = ids[starts]
    is_small = first_ids < reader.lexicon.vocab_size
    small = as_lists(reader.get_vocabulary_bags(ids.device).select(first_ids * is_small))
    spelled = as_lists(reader.read_in_torch(ids, starts))
    assert not any(buckets for buckets, _ in spelled[len(first_ids) :])
    return [
        (buckets + small_buckets, space or small_space) if has_row else (buckets, space)
        for (buckets, space), (small_buckets, small_space), has_row in zip(spelled, small, is_small, strict=False)
    ]
