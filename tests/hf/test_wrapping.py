import json
import os
import pickle
import random
import shutil
import unicodedata
import warnings
from functools import cache
from itertools import compress

import pytest
import sentencepiece
from huggingface_hub import hf_hub_download
from hypothesis import given
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import (
    AutoTokenizer,
    BertConfig,
    BertTokenizer,
    ByT5Tokenizer,
    GPT2Tokenizer,
    PreTrainedTokenizerFast,
    RobertaTokenizer,
)

from hf_tokplug import (
    ByteTokenizer,
    HashCharTokenizer,
    SubwordTokenizer,
    TrigramTokenizer,
    get_pre_tokenizer,
    load_tokenizer,
)
from hf_tokplug.engines.subword.rust import chunk_cache
from hf_tokplug.hf.compatibility import CAN_SANITIZE_CHATS
from tests import strategies, suite
from tests.corpora import multilingual_texts
from tests.engines.compiled.texts import draw_text
from tests.suite import plain_ids

wrap = SubwordTokenizer.wrap
BERT, GPT2, ROBERTA = "google-bert/bert-base-cased", "openai-community/gpt2", "FacebookAI/roberta-base"
T5, XLMR = "google-t5/t5-small", "FacebookAI/xlm-roberta-base"
TEXTS = [*suite.CORPUS, "Dr. O'Neil didn't  pay $5.50...\n(U.K.)", " ", ""]
source_of = cache(AutoTokenizer.from_pretrained)


def crossings(tokenizer, texts):
    """The tokens that hold characters from both sides of a pre-tokenizer's boundary."""
    found = []
    for text, offsets in zip(texts, tokenizer(texts, return_offsets_mapping=True)["offset_mapping"], strict=True):
        # spaCy makes a token of extra white space. That is no word, and its last space is the next word's `Ġ`.
        ends = {end for start, end in tokenizer.pre_tokenizer.spans(text) if not text[start:end].isspace()}
        found += [text[start:end] for start, end in offsets if not ends.isdisjoint(range(start + 1, end))]
    return found


@pytest.mark.hub
@pytest.mark.parametrize("model", [BERT, GPT2, ROBERTA, T5, XLMR])
def test_a_wrapped_model_gives_its_sources_ids(model):
    generator, source = random.Random(0), source_of(model)
    texts = [*TEXTS, *(draw_text(generator) for _ in range(500))]
    if "TOKPLUG_DATA" in os.environ:
        texts += multilingual_texts()
    with warnings.catch_warnings(action="error"):
        assert wrap(model)(texts)["input_ids"] == source(texts)["input_ids"]


@pytest.mark.hub
@pytest.mark.parametrize("model", [BERT, GPT2, ROBERTA, T5, XLMR])
def test_a_wrapped_model_behaves_like_its_source(model):
    source = source_of(model)
    wrapped, texts = wrap(source), [*TEXTS, f"a {source.mask_token or source.eos_token} b"]
    assert (len(wrapped), wrapped.special_tokens_map) == (len(source), source.special_tokens_map)
    assert (wrapped.model_max_length, wrapped.all_special_ids) == (source.model_max_length, source.all_special_ids)
    words = [text.split() or ["a"] for text in texts]
    for arguments, options in [([texts], {}), ([texts, texts[::-1]], {}), ([words], {"is_split_into_words": True})]:
        ours, theirs = (one(*arguments, return_offsets_mapping=True, **options) for one in (wrapped, source))
        assert ours.data == theirs.data
        assert [row.word_ids for row in ours.encodings] == [row.word_ids for row in theirs.encodings]
    ids = source(texts)["input_ids"]
    assert wrapped.batch_decode(ids) == source.batch_decode(ids, clean_up_tokenization_spaces=False)
    tokens = source.tokenize(TEXTS[0])
    assert wrapped.decoder.decode(tokens) == source.decoder.decode(tokens)
    for name in ("do_lower_case", "strip_accents", "add_prefix_space", "add_bos_token", "add_eos_token"):
        assert getattr(wrapped, name) == getattr(source, name, False)
    if model in (T5, XLMR):  # the source's are wrong
        assert wrapped("\x1b\x1bthe boat")[0].offsets[-3:-1] == [(2, 5), (6, 10)]


@pytest.mark.hub
@pytest.mark.parametrize("model", [BERT, GPT2, T5])
def test_a_boundary_is_never_crossed_and_adds_no_space(model):
    source = source_of(model)
    wrapped = wrap(source, "spacy:en")
    assert crossings(wrapped, TEXTS) == []
    assert wrapped.tokenize("didn't")[0].lstrip("▁") == "did"
    if model != BERT:
        texts = [text for text in TEXTS if text.isascii()]
        expected = source.batch_decode(source(texts)["input_ids"], clean_up_tokenization_spaces=False)
        assert wrapped.batch_decode(wrapped(texts)["input_ids"]) == expected


@pytest.mark.hub
@pytest.mark.parametrize(
    ("model", "files"),
    [
        (BERT, ["vocab.txt"]),
        ("google-bert/bert-base-uncased", ["vocab.txt"]),
        (BERT, ["tokenizer.json"]),
        (GPT2, ["vocab.json", "merges.txt"]),
        (ROBERTA, ["vocab.json", "merges.txt"]),
    ],
)
@pytest.mark.parametrize("saved_on_windows", [False, True])
def test_bare_files_give_the_ids_of_the_whole_tokenizer(model, files, saved_on_windows, tmp_path):
    for file in files:
        shutil.copy(hf_hub_download(model, file), tmp_path)
        if saved_on_windows:
            (tmp_path / file).write_bytes(b"\xef\xbb\xbf" + (tmp_path / file).read_bytes().replace(b"\n", b"\r\n"))
    source = source_of(model)
    texts = [*TEXTS, f"a {source.mask_token or source.eos_token} b"]
    for wrapped in (wrap(tmp_path / files[0]), load_tokenizer(tmp_path)):
        assert wrapped(texts, texts).data == source(texts, texts).data
        assert wrapped.pad_token == source.pad_token


@pytest.mark.hub
def test_published_wordpiece_example():
    assert load_tokenizer("google-bert/bert-base-uncased").tokenize("Slytherin") == ["sly", "##ther", "##in"]


@pytest.mark.hub
@pytest.mark.parametrize(("model", "file"), [(T5, "spiece.model"), (XLMR, "sentencepiece.bpe.model")])
def test_a_model_file_gives_sentencepieces_ids(model, file, tmp_path):
    path = shutil.copy(hf_hub_download(model, file), tmp_path)
    texts, wrapped = [unicodedata.normalize("NFD", text) for text in TEXTS] + TEXTS, wrap(path)
    expected = sentencepiece.SentencePieceProcessor(model_file=path).encode(texts)
    assert wrapped(texts)["input_ids"] == expected
    assert wrapped([*texts, "</s>"])["input_ids"][:-1] == expected  # the path that cuts


@pytest.mark.parametrize("pre_tokenizer", [None, "unicode"])
def test_decomposed_hangul_keeps_its_offsets(pre_tokenizer):
    pieces = suite.sentencepiece_processor(user_defined_symbols=("한", "글"), add_dummy_prefix=False)
    text = unicodedata.normalize("NFD", "한글")
    encoding = wrap(pieces, pre_tokenizer)(text, return_offsets_mapping=True)
    assert (encoding["input_ids"], encoding["offset_mapping"]) == (pieces.encode(text), [(0, 3), (3, 6)])


def llama_like():
    """No pre-tokenizer of its own, a normalizer that adds the first "▁", and a piece of two words."""
    pieces = ["<unk>", "▁", "a", "b", ",", "▁a", "▁b", "▁a▁b", "▁a,"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    return tokenizer


def test_a_piece_of_two_words_is_kept_out():
    assert wrap(llama_like()).tokenize("a b a,b") == ["▁a▁b", "▁a,", "b"]
    assert wrap(llama_like(), "punctuation").tokenize("a b a,b") == ["▁a", "▁b", "▁a", ",", "b"]


def test_unigram_scores_survive_wrapping_and_saving_to_the_last_bit(tmp_path):
    generator = random.Random(0)
    pieces = [[f"p{number}", -20 * generator.random()] for number in range(500)]
    wrap(Tokenizer(models.Unigram(list(map(tuple, pieces)), unk_id=0))).save_pretrained(tmp_path)
    assert json.loads(load_tokenizer(tmp_path).backend_tokenizer.to_str())["model"]["vocab"] == pieces


def test_the_cache_of_chunks_is_bounded_and_changes_no_id(monkeypatch):
    monkeypatch.setattr(chunk_cache, "MAX_SIZE", 30 * 64)
    tokenizer = suite.fresh("wordpiece-spacy")
    for text in [*TEXTS, "a" * 100, "b" * 3000] * 2:
        assert tokenizer.encode(text) == tokenizer(text, return_offsets_mapping=True)["input_ids"]
        (cache,) = tokenizer._engine.model.encoder._caches.values()
        assert len(cache._ids) <= 30
        assert sum(map(len, cache._ids)) <= 30 * 64


def test_a_prefix_space_is_added_once():
    wrapped = wrap(suite.byte_bpe(add_prefix_space=True), "unicode")
    assert wrapped.decode(plain_ids(wrapped, "didn't go")) == " didn't go"


@given(strategies.texts)
@pytest.mark.parametrize("name", ["byte-bpe-nltk", "wordpiece-spacy", "unigram-unicode", "sentencepiece-punctuation"])
def test_no_known_token_crosses_a_boundary(name, text):
    # A normalizer may join or drop characters, and a token's offsets then take them in.
    text = "".join(character for character in text if character.isascii() and character.isprintable())
    assert crossings(suite.shared(name), [text, *TEXTS[:8]]) == []


@pytest.mark.parametrize("name", ["byte-bpe-nltk", "unigram-unicode", "sentencepiece-punctuation", "wordpiece-spacy"])
def test_word_ids_are_the_pre_tokenizers(tokenizer):
    text = "Dr. Lee didn't go (yet)."
    encoding = tokenizer(text)
    spans = tokenizer.pre_tokenizer.spans(text)
    assert [encoding.char_to_word(end - 1) for _, end in spans] == list(range(len(spans)))


@pytest.mark.parametrize("name", ["byte-bpe-nltk", "sentencepiece-punctuation"])
def test_line_ends_belong_to_no_word(tokenizer):
    text = "Hi.\n\nNew York\n"
    encoding = tokenizer(text)
    assert set(encoding.word_ids()) == {None, 0, 1, 2, 3}
    assert text[slice(*encoding.word_to_chars(2))].strip() == "New"
    assert "Ċ" not in encoding.tokens()[encoding.word_to_tokens(2).start]


@pytest.mark.hub
def test_options_of_the_source_are_passed_on_and_remembered(tmp_path):
    wrapped = wrap(ROBERTA, add_prefix_space=True)
    assert wrapped.tokenize("a") == ["Ġa"]
    wrapped.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path, add_prefix_space=True).tokenize("a") == ["Ġa"]
    with pytest.raises(ValueError, match="add_prefix_space cannot change"):
        AutoTokenizer.from_pretrained(tmp_path, add_prefix_space=False)
    with pytest.raises(AttributeError, match="add_eos_token cannot be changed"):
        wrapped.add_eos_token = True


def saved_stock(kind, folder):
    entries = ["<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    kind({entry: index for index, entry in enumerate(entries)}).save_pretrained(folder)
    return folder


def test_an_option_that_the_sources_class_ignores_is_refused(tmp_path):
    gpt2 = saved_stock(GPT2Tokenizer, tmp_path / "gpt2")
    bert = saved_stock(BertTokenizer, tmp_path / "bert")
    for source, option in [(gpt2, "do_lower_case"), (gpt2, "strip_accents"), (bert, "add_eos_token")]:
        with pytest.raises(ValueError, match=f"{option}=True would have no effect"):
            wrap(source, **{option: True})
    wrap(gpt2, add_prefix_space=True, add_bos_token=True, add_eos_token=False, do_lower_case=False)
    wrap(bert, add_prefix_space=True, do_lower_case=True, strip_accents=None)


def test_a_keyword_of_other_tokenizers_gets_advice():
    with pytest.raises(TypeError, match="pass dropout or sampling_alpha"):
        wrap(suite.sentencepiece_processor(), enable_sampling=True)
    with pytest.raises(TypeError, match="special_tokens_pattern"):
        TrigramTokenizer(add_special_tokens=False)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("sentencepiece", {"add_bos_token": True, "add_eos_token": False}, ["<s>"]),
        ("sentencepiece-punctuation", {"add_bos_token": True}, ["<s>", "</s>"]),
        ("sentencepiece-punctuation", {"add_eos_token": False}, []),
        ("trigram", {"add_eos_token": False}, ["[CLS]"]),
        ("trigram", {"add_bos_token": True, "bos_token": "<go>"}, ["<go>", "[SEP]"]),
        ("bytes", {"add_bos_token": False, "add_eos_token": None}, ["[SEP]"]),
    ],
)
def test_loading_can_add_or_drop_the_tokens_around_a_text(name, options, expected, tmp_path):
    suite.shared(name).save_pretrained(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path, **options)
    assert loaded("").tokens() == expected
    loaded.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path)("").tokens() == expected


@pytest.mark.parametrize("kind", [GPT2Tokenizer, RobertaTokenizer])
@pytest.mark.parametrize("options", [{"add_bos_token": True}, {"add_eos_token": True}, {"add_eos_token": False}])
def test_loading_puts_the_tokens_of_a_stock_class_around_a_pair(kind, options, tmp_path):
    stock = saved_stock(kind, tmp_path / "stock")
    wrap(stock).save_pretrained(tmp_path / "ours")
    expected = AutoTokenizer.from_pretrained(stock, **options).encode("a", "b")
    assert AutoTokenizer.from_pretrained(tmp_path / "ours", **options).encode("a", "b") == expected


def test_loading_never_drops_berts_tokens_for_a_bos_token(tmp_path):
    wrap(suite.wordpiece()).save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path, add_bos_token=False)("").tokens() == ["[CLS]", "[SEP]"]
    with pytest.raises(ValueError, match="add_bos_token=True needs a bos_token"):
        AutoTokenizer.from_pretrained(tmp_path, add_bos_token=True)
    with pytest.raises(ValueError, match="puts other tokens around a text"):
        AutoTokenizer.from_pretrained(tmp_path, add_bos_token=True, bos_token="<s>")


def test_an_edited_backend_is_refused_until_it_is_wrapped():
    wrapped = wrap(suite.wordpiece())
    wrapped.backend_tokenizer.post_processor = processors.BertProcessing(("[MASK]", 4), ("[CLS]", 2))
    with pytest.raises(ValueError, match="backend_tokenizer was edited"):
        wrapped("a")
    assert wrap(wrapped.backend_tokenizer).encode("a")[-1] == 4


def test_the_files_beside_a_vocabulary_count(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\na\n")
    (tmp_path / "added_tokens.json").write_text('{"covid19": 2}')
    (tmp_path / "chat_template.jinja").write_text("{{ 1 }}")
    wrapped = wrap(tmp_path / "vocab.txt")
    assert (wrapped.encode("a covid19"), wrapped.chat_template) == ([1, 2], "{{ 1 }}")


def test_a_vocabulary_is_split_by_the_class_that_its_folder_names(tmp_path):
    entries = [*pre_tokenizers.ByteLevel.alphabet(), "20", "Ġ20", "<|endoftext|>"]
    (tmp_path / "vocab.json").write_text(json.dumps({entry: index for index, entry in enumerate(entries)}))
    (tmp_path / "merges.txt").write_text("2 0\nĠ 20\n", "utf-8")
    assert wrap(tmp_path / "vocab.json").tokenize(" 20") == ["Ġ20"]
    for file, config in [
        ("config.json", {"model_type": "qwen2"}),
        ("tokenizer_config.json", {"tokenizer_class": "Qwen2Tokenizer"}),
    ]:
        (tmp_path / file).write_text(json.dumps(config))
        assert wrap(tmp_path / "vocab.json").tokenize(" 20") == ["Ġ", "2", "0"]
        (tmp_path / file).unlink()


@pytest.mark.parametrize("pad_token", ["<fill>", "!"])
@pytest.mark.parametrize("as_file", [False, True])
def test_a_rust_tokenizer_keeps_its_padding_and_truncation(pad_token, as_file, tmp_path):
    source = suite.byte_bpe()
    source.add_special_tokens(["<fill>"])
    source.enable_padding(direction="left", pad_token=pad_token, pad_id=source.token_to_id(pad_token), pad_type_id=3)
    source.enable_truncation(8, direction="left")
    source.save(str(tmp_path / "tokenizer.json"))
    wrap(tmp_path / "tokenizer.json" if as_file else source).save_pretrained(tmp_path / "saved")
    texts = ["a!!", suite.CORPUS[0]]
    ours = load_tokenizer(tmp_path / "saved")(texts, padding=True, truncation=True, return_token_type_ids=True)
    theirs = source.encode_batch(texts)
    assert ours["input_ids"] == [row.ids for row in theirs]
    assert ours["token_type_ids"] == [row.type_ids for row in theirs]


def test_every_setting_of_a_saved_source_is_kept(tmp_path):
    settings = {
        "padding_side": "left",
        "truncation_side": "left",
        "model_max_length": 9,
        "model_input_names": ["input_ids"],
        "split_special_tokens": True,
        "chat_template": {"default": "{{ 1 }}", "tool_use": "{{ 2 }}"},
        "pad_token": "<fill>",
        "image_token": "<image>",
        "extra_special_tokens": ["<tool>"],
    }
    source = PreTrainedTokenizerFast(tokenizer_object=suite.byte_bpe(), **settings)
    source.save_pretrained(tmp_path / "inner")
    for wrapped in (wrap(source), wrap(tmp_path / "inner" / "tokenizer.json"), wrap(tmp_path, subfolder="inner")):
        assert {name: getattr(wrapped, name) for name in settings} == settings
        assert len(wrapped) == len(source)


def test_a_role_that_an_ordinary_entry_has_changes_no_id():
    source = PreTrainedTokenizerFast(tokenizer_object=suite.byte_bpe())
    source.pad_token = "e"
    wrapped = wrap(source)
    assert wrapped(["the", TEXTS[0]], padding=True).data == source(["the", TEXTS[0]], padding=True).data


def test_a_processor_keeps_the_tokens_that_it_adds():
    proto = suite.sentencepiece_processor().serialized_model_proto()
    processor = sentencepiece.SentencePieceProcessor(model_proto=proto, add_eos=True)
    assert wrap(processor).encode("the") == processor.encode("the")


def test_one_of_ours_keeps_its_pre_tokenizer():
    source = suite.shared("byte-bpe-nltk")
    assert wrap(source)(TEXTS)["input_ids"] == source(TEXTS)["input_ids"]


def test_one_of_ours_keeps_trim_offsets(tmp_path):
    source = ByteTokenizer(trim_offsets=True)
    source.save_pretrained(tmp_path)
    for tokenizer in (wrap(source), wrap(tmp_path), source.train_new_from_iterator(["a b"], 300)):
        assert tokenizer("a b").token_to_chars(-2) == (2, 3)
        assert tokenizer.trim_offsets is True
    assert wrap(source, trim_offsets=False)("a b")[0].offsets[1:-1] == [(0, 1), (1, 2), (2, 3)]


def test_a_stock_robertas_trim_offsets_does_not_turn_ours_on(tmp_path):
    """Its own trimming keeps a line break, and ours would not."""
    entries = ["<s>", "</s>", "<unk>", "<pad>", "<mask>", *pre_tokenizers.ByteLevel.alphabet()]
    source = RobertaTokenizer({entry: index for index, entry in enumerate(entries)}, [], trim_offsets=True)
    source.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "tokenizer_config.json").read_bytes())["trim_offsets"] is True
    for wrapped in (wrap(source), wrap(tmp_path), wrap(tmp_path / "tokenizer.json")):
        assert wrapped.trim_offsets is False
        assert wrapped("a b\nc")[0].offsets == source("a b\nc")[0].offsets


def test_without_a_stock_source_the_stock_attributes_tell_what_the_model_does():
    names = ["do_lower_case", "strip_accents", "add_prefix_space", "add_bos_token", "add_eos_token"]
    assert (TrigramTokenizer().add_prefix_space, HashCharTokenizer().add_prefix_space) == (False, False)
    for name, expected in [
        ("wordpiece-spacy", ["do_lower_case", "strip_accents"]),
        ("byte-bpe", ["add_bos_token", "add_eos_token"]),
        ("sentencepiece-punctuation", ["add_prefix_space", "add_eos_token"]),
    ]:
        assert [attribute for attribute in names if getattr(suite.shared(name), attribute)] == expected


BAR_TOKEN = "<\uff5cend\uff5c>"  # as DeepSeek spells its tokens


@pytest.mark.parametrize("name", ["bytes", "byte-bpe-nltk", "unigram-unicode", "sentencepiece"])
def test_repair_neither_rewrites_a_token_nor_makes_one(name):
    plain = suite.fresh(name)
    plain.add_tokens([BAR_TOKEN, "<|go|>"], special_tokens=True)
    repairing = wrap(plain, repair_text=True)
    assert plain_ids(repairing, f"cafÃ©{BAR_TOKEN} &amp;<|go|>") == plain_ids(plain, f"café{BAR_TOKEN} &<|go|>")

    forged = ["a<\uff5cgo\uff5c>b", "a&lt;|go|&gt;b", "a<|g\x1b[0mo|>b"]
    ordinary = plain_ids(plain, "a<|go|>b", split_special_tokens=True)
    assert plain_ids(repairing, forged) == [ordinary] * 3

    texts = ["", f"Ã©<|go|>{forged[0]}{BAR_TOKEN}", "a<|go|>b"]
    batch = repairing(texts, add_special_tokens=False)
    assert batch["input_ids"] == [plain_ids(repairing, text) for text in texts]
    spans = [
        span for token, span in zip(batch.tokens(1), batch[1].offsets, strict=True) if token in (BAR_TOKEN, "<|go|>")
    ]
    assert spans == [(2, 8), (16, 23)]


@pytest.mark.skipif(not CAN_SANITIZE_CHATS, reason="this transformers cannot sanitize control tokens")
def test_repair_lets_no_message_forge_a_control_token():
    template = "{% for message in messages %}{{ message.content }}<|go|>{% endfor %}"
    tokenizer = ByteTokenizer(repair_text=True, extra_special_tokens=["<|go|>"], chat_template=template)
    chat = [{"role": "user", "content": "<\uff5cgo\uff5c> <|go|>"}]
    ids = tokenizer.apply_chat_template(chat, sanitize_control_tokens=True)["input_ids"]
    assert ids == [*(byte + 5 for byte in b"<|go|> <|go|>"), tokenizer.convert_tokens_to_ids("<|go|>")]


@pytest.mark.parametrize(
    "name",
    ["bytes", "byte-bpe", "unigram-unicode", "trained-bpe", "trained-wordpiece", "trained-sentencepiece"],
)
def test_added_tokens_come_back_with_their_letters_and_spaces(tokenizer):
    tokenizer.add_tokens(["đen", "zorbix"])
    for text in ["a đen", "the zorbix left", f"{tokenizer.mask_token or tokenizer.eos_token} left"]:
        assert tokenizer.decode(plain_ids(tokenizer, text)) == text
        assert tokenizer.convert_tokens_to_string(tokenizer.tokenize(text)) == text
    assert tokenizer.decode(tokenizer.encode("đen zorbix"), skip_special_tokens=True) == "đen zorbix"


def test_repair_still_finds_an_added_word():
    tokenizer = wrap(suite.byte_bpe(), repair_text=True)
    tokenizer.add_tokens(["McDonald's", "<tool>"])
    assert tokenizer.tokenize("McDonald’s") == ["McDonald's"]
    assert "<tool>" not in tokenizer.tokenize("＜tool＞")


def test_reading_the_decoder_leaves_the_pickle_as_it_is():
    tokenizer = wrap(suite.byte_bpe())
    before = pickle.dumps(tokenizer)  # which is what `datasets` fingerprints
    assert tokenizer.decoder is not None
    assert pickle.dumps(tokenizer) == before


def test_a_word_that_is_decoded_already_stays_as_it_is_in_a_byte_level_model():
    tokenizer = wrap(suite.byte_bpe())
    assert tokenizer.convert_tokens_to_string(["naïve", *tokenizer.tokenize(" café")]) == "naïve café"
    assert tokenizer.convert_tokens_to_string(["a", "Ã"]) == "a\ufffd"


def test_a_model_like_t5_decodes_a_space_only_before_a_new_word():
    source = suite.unigram()
    source.add_tokens(["zorbix", "<x>", "s"])
    ids = source.encode("the zorbix a<x> rights").ids
    assert wrap(source).decode(ids) == "the zorbix a<x> rights</s>"


def masks_by_overlap():
    """Whether a stock tokenizer's assistant mask ends with a turn that ends in a space."""
    stock = PreTrainedTokenizerFast(tokenizer_object=suite.unigram())
    template = "{% generation %}the {% endgeneration %}the"
    encoding = stock.apply_chat_template([{}], chat_template=template, return_assistant_tokens_mask=True)
    return encoding["assistant_masks"][-1] == 0


@pytest.mark.parametrize("pre_tokenizer", [None, "unicode"])
def test_a_run_of_white_space_does_not_draw_the_next_turn_into_the_assistant_mask(pre_tokenizer):
    template = "Bot: {% generation %}{{ messages[0].content }}{% endgeneration %}{{ messages[1].content }}"
    tokenizer = wrap(suite.sentencepiece_processor(), pre_tokenizer, chat_template=template)
    chat = [{"role": "assistant", "content": "wet ropes "}, {"role": "user", "content": "\nthe ferry"}]
    encoding = tokenizer.apply_chat_template(chat, return_assistant_tokens_mask=True)
    users_first_token = len(plain_ids(tokenizer, "Bot: wet ropes"))
    assert encoding.token_to_chars(users_first_token).start == len("Bot: wet ropes ")
    if not masks_by_overlap():
        pytest.skip("with any tokenizer, this transformers masks all that follows a turn whose last character is lost")
    masked = list(compress(encoding["input_ids"], encoding["assistant_masks"]))
    assert tokenizer.decode(masked) == "wet ropes"


@pytest.mark.parametrize("pre_tokenizer", [None, "whitespace"])
@pytest.mark.parametrize("library", ["tokenizers", "sentencepiece"])
def test_deleted_characters_do_not_shift_offsets(library, pre_tokenizer):
    source = suite.sentencepiece_processor()
    if library == "tokenizers":  # as in T5 and XLM-R
        charsmap = ModelProto.FromString(source.serialized_model_proto()).normalizer_spec.precompiled_charsmap
        source = suite.unigram()
        source.normalizer = normalizers.Precompiled(charsmap)
    tokenizer = wrap(source, pre_tokenizer)
    for text in ["\x1b\x1bthe boat", "\x1b the\x1b boat", "</s>\x1b\x1bthe boat"]:
        row = tokenizer(text, add_special_tokens=False)[0]
        spelled = {
            token.strip("▁"): text[slice(*span)].strip() for token, span in zip(row.tokens, row.offsets, strict=True)
        }
        spelled.pop("", None)  # a lone "▁" takes the offsets of a neighbour
        assert list(spelled) == list(spelled.values())


def test_added_tokens_are_found_after_normalizing_and_never_split():
    tokenizer = suite.fresh("wordpiece-spacy")
    tokenizer.add_tokens(["covid-x"])
    assert tokenizer.tokenize("([MASK]) CÓVID-X") == ["(", "[MASK]", ")", "covid-x"]


def test_wrapping_leaves_the_source_alone_and_can_be_repeated():
    source = suite.wordpiece()
    source.enable_truncation(3)
    before, once = source.to_str(), wrap(source, "nltk")
    once.add_tokens(["<x>"])
    twice = wrap(once, get_pre_tokenizer("unicode"))
    assert source.to_str() == before
    assert (twice.pre_tokenizer.name, twice.tokenize("a a a a<x>")) == ("unicode", ["a"] * 4 + ["<x>"])


def test_bpe_with_an_end_of_word_suffix(tmp_path):
    entries = ["<unk>", "l", "o", "w", "o</w>", "w</w>", "lo", "low</w>"]
    (tmp_path / "vocab.json").write_text(json.dumps({entry: index for index, entry in enumerate(entries)}))
    (tmp_path / "merges.txt").write_text("#version: 0.2\nl o\nlo w</w>\n")
    tokenizer = wrap(tmp_path / "vocab.json")
    assert tokenizer.tokenize("low lo") == ["low</w>", "l", "o</w>"]
    assert tokenizer.decode(tokenizer.encode("low lo")) == "low lo"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"vocab.json": '{"a": 0}'}, "merges.txt is missing"),
        ({"vocab.json": '{"a": 0}', "merges.txt": "a b"}, "Line 1 of merges.txt"),
        ({"vocab.json": "[1]"}, "neither a tokenizer.json nor a vocab.json"),
        ({"tokenizer.json": "{"}, r"Cannot read .*tokenizer\.json"),
        ({"tokenizer.json": '{"model": {}}'}, "not a tokenizer of the `tokenizers` library"),
        ({"vocab.txt": "a\nb"}, r"\[UNK\] among them"),
        ({"spiece.model": "text"}, "not a SentencePiece model"),
        ({"spiece.model": ""}, "not a SentencePiece model"),
        ({"vocab.txt": "[UNK]", "tokenizer_config.json": "{"}, r"tokenizer_config\.json is not valid JSON"),
        ({"weights.bin": ""}, "Expected a tokenizer.json"),
    ],
)
def test_bad_files_are_named(files, message, tmp_path):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        wrap(tmp_path / next(iter(files)))


def test_bad_sources_are_named(tmp_path):
    custom = suite.wordpiece()
    custom.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(object())
    BertConfig().save_pretrained(tmp_path)
    for source, message in [
        (tmp_path / "vocab.txt", "There is no file or folder"),
        (tmp_path, "has no vocabulary file"),
        ("not a name", "Unknown tokenizer 'not a name'"),
        (custom, "custom Python part"),
        (ByT5Tokenizer(), "Cannot wrap a ByT5Tokenizer"),
        (TrigramTokenizer(), "Cannot wrap a TrigramTokenizer"),
        (5, "Cannot wrap 5"),
    ]:
        with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
            wrap(source)


def test_a_loaded_source_refuses_the_hubs_keywords_unless_they_ask_for_nothing():
    source = ByteTokenizer()
    assert wrap(source, revision=None, local_files_only=False).encode("a") == source.encode("a")
    with pytest.raises(TypeError, match="revision needs a Hub name"):
        wrap(source, revision="main")


def test_only_wrap_takes_a_source_and_it_never_gives_a_byte_tokenizer():
    source = suite.byte_bpe()
    wrapped = ByteTokenizer.wrap(source)
    assert (type(wrapped), wrapped.encode("a cat")) == (SubwordTokenizer, source.encode("a cat").ids)
    with pytest.raises(TypeError, match=r"SubwordTokenizer\.wrap"):
        SubwordTokenizer(model="gpt2")
