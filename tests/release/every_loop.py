"""Work that reaches every compiled loop, so that two installs can be compared."""

from transformers import BertTokenizer

from hf_tokplug import HashCharTokenizer, TrigramTokenizer, compare, compile_tokenizer, train_tokenizer
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.hashed.hashes.ngrams import hash_ngrams


def results_of_every_loop(texts):
    trigrams = [
        TrigramTokenizer(),
        TrigramTokenizer(scheme="polynomial", pre_tokenizer="whitespace", lexicon=[" the", " internationalization"]),
        TrigramTokenizer(pre_tokenizer="punctuation", padding_side="left"),
        TrigramTokenizer(spelling="bytes", lexicon=[" the"]),
    ]
    stock = BertTokenizer(vocab={token: index for index, token in enumerate(["[UNK]", *"aeht", "##e", "##h"])})
    trained = train_tokenizer("byte-bpe", texts, 300, "unicode")
    results = [[array.tolist() for array in tokenizer.bucket_bags(texts)] for tokenizer in trigrams]
    batch = TextBatch.of(texts)
    ngrams = hash_ngrams(batch, *trigrams[0].pre_tokenizer.split(batch), (2, 4), 2**31 - 1)
    results.append([array.tolist() for array in ngrams])
    for tokenizer in (*trigrams, HashCharTokenizer(), trained, compile_tokenizer(stock)):
        lists = tokenizer(texts, return_offsets_mapping=True)
        ids = tokenizer(texts, padding=True, return_tensors="np")["input_ids"]
        results.append([lists.data, ids.tolist(), tokenizer.batch_decode(ids), tokenizer.encode(texts[0])])
    rows = compare({"trigram": trigrams[0], "trained": trained}, texts).rows
    return [*results, [{key: value for key, value in row.items() if key != "bytes_per_second"} for row in rows]]
