"""Work that reaches every compiled loop, so that two installs can be compared."""

from transformers import BertTokenizer

from hf_tokplug import HashCharTokenizer, TrigramTokenizer, compare, compile_tokenizer, train_tokenizer
from hf_tokplug.integrations.vectorizer import TrigramVectorizer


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
    results.append(TrigramVectorizer(n_features=64).transform(texts).toarray().tolist())
    for tokenizer in (*trigrams, HashCharTokenizer(), trained, compile_tokenizer(stock)):
        lists = tokenizer(texts, return_offsets_mapping=True)
        ids = tokenizer(texts, padding=True, return_tensors="np")["input_ids"]
        results.append([lists.data, ids.tolist(), tokenizer.batch_decode(ids), tokenizer.encode(texts[0])])
    rows = compare({"trigram": trigrams[0], "trained": trained}, texts).rows
    return [*results, [{key: value for key, value in row.items() if key != "bytes_per_second"} for row in rows]]
