"""Libraries that take a stock tokenizer work with a compiled one as with its source."""

import json

import datasets
import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from tokenizers.decoders import DecodeStream

from hf_tokplug import compile_tokenizer
from tests import suite
from tests.engines.compiled.test_same_results import load_pair

pytestmark = [pytest.mark.other_library, pytest.mark.hub]

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
JSON = '{"name": "Zoë"}'
SCHEMA = json.dumps({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]})


def assert_same(observe, name=CHAT_MODEL):
    source, compiled = load_pair(name)
    assert compiled.is_compiled
    expected = observe(source)
    assert observe(compiled) == expected
    return expected


def test_xgrammar_masks_the_same_tokens():
    import xgrammar

    def list_masks(tokenizer):
        info = xgrammar.TokenizerInfo.from_huggingface(tokenizer)
        matcher = xgrammar.GrammarMatcher(xgrammar.GrammarCompiler(info).compile_json_schema(SCHEMA))
        mask = xgrammar.allocate_token_bitmask(1, info.vocab_size)
        masks = []
        for token_id in tokenizer.encode(JSON):
            matcher.fill_next_token_bitmask(mask)
            masks.append(mask.numpy().tobytes())
            assert matcher.accept_token(token_id)
        return masks

    assert len(set(assert_same(list_masks))) > 2


def test_llguidance_masks_the_same_tokens():
    import llguidance.hf

    def list_masks(tokenizer):
        grammar = llguidance.LLMatcher.grammar_from_json_schema(SCHEMA)
        matcher = llguidance.LLMatcher(llguidance.hf.from_tokenizer(tokenizer), grammar)
        masks = []
        for token_id in tokenizer.encode(JSON):
            masks.append(matcher.compute_bitmask())
            assert matcher.consume_token(token_id)
        return masks

    assert len(set(assert_same(list_masks))) > 2


def test_decode_stream_gives_the_same_pieces():
    def stream(tokenizer):
        decoder = DecodeStream()
        return [decoder.step(tokenizer.backend_tokenizer, token_id) for token_id in tokenizer.encode("Zoë in 東京")]

    assert "".join(filter(None, assert_same(stream))) == "Zoë in 東京"


def test_trl_trains_on_the_same_batches(tmp_path):
    import trl

    chats = [
        [{"role": "user", "content": text}, {"role": "assistant", "content": text[::-1]}] for text in suite.CORPUS[:4]
    ]

    def train(tokenizer):
        torch.manual_seed(0)
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes))
        options = {"max_steps": 1, "max_length": 64, "use_cpu": True, "bf16": False, "report_to": []}
        dataset = datasets.Dataset.from_dict({"messages": chats})
        trainer = trl.SFTTrainer(
            model, trl.SFTConfig(str(tmp_path), **options), train_dataset=dataset, processing_class=tokenizer
        )
        return trainer.train_dataset.to_dict(), trainer.train().training_loss

    assert assert_same(train)[1] > 0


def test_sentence_transformers_gives_the_same_vectors(tmp_path):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    expected = model.encode(suite.CORPUS[::20])
    model[0].processor = compile_tokenizer(model.tokenizer)
    assert model.tokenizer.is_compiled
    np.testing.assert_array_equal(model.encode(suite.CORPUS[::20]), expected)


def test_the_whisper_processor_keeps_its_prefix_and_timestamps():
    processor = transformers.WhisperProcessor.from_pretrained("openai/whisper-tiny", language="de", task="transcribe")

    def observe():
        ids = processor(text="<|0.00|> Guten Tag<|1.50|>")["input_ids"]
        options = [{}, {"skip_special_tokens": True}, {"decode_with_timestamps": True}, {"output_offsets": True}]
        return ids, [processor.decode(ids, **one) for one in options], processor.batch_decode([ids, ids])

    expected = observe()
    processor = transformers.WhisperProcessor(processor.feature_extractor, compile_tokenizer(processor.tokenizer))
    assert processor.tokenizer.is_compiled
    assert observe() == expected
    assert "<|1.50|>" in expected[1][2]


def test_the_clip_processor_keeps_its_decoding():
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Whitespace(), pre_tokenizers.ByteLevel(False)])
    special = ["<|startoftext|>", "<|endoftext|>"]
    trainer = trainers.BpeTrainer(vocab_size=900, special_tokens=special, end_of_word_suffix="</w>")
    backend.train_from_iterator(suite.CORPUS, trainer)
    model = json.loads(backend.to_str())["model"]
    source = transformers.CLIPTokenizer(model["vocab"], list(map(tuple, model["merges"])))

    def observe(tokenizer):
        processor = transformers.CLIPProcessor(transformers.CLIPImageProcessor(), tokenizer)
        inputs = processor(text=["The red  Cat", "a"], padding=True)
        return dict(inputs), processor.batch_decode(inputs["input_ids"], skip_special_tokens=True)

    assert observe(compile_tokenizer(source)) == observe(source)
    assert observe(source)[1] == ["the red cat", "a"]
