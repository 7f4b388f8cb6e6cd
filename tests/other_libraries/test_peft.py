"""LoRA and prompt tuning."""

import pytest
import torch

from tests.models import tiny
from tests.other_libraries import parts

pytestmark = pytest.mark.other_library
AS_DICT = {"output_logits": True, "return_dict_in_generate": True}
CASES = {"causal": ("llama", "CAUSAL_LM"), "sequence": ("bert", "SEQ_CLS"), "seq2seq": ("t5", "SEQ_2_SEQ_LM")}


def train_and_reload(kind, head, config, folder):
    """Returns the reloaded adapter, the batch, and the logits before saving."""
    from peft import PeftModel, get_peft_model

    tokenizer = parts.make_tokenizer(kind, causal=head == "causal")
    base = parts.make_model(head, CASES[head][0], tokenizer)
    if head == "sequence":  # with its small first weights, BERT's pooled vector hardly depends on the text
        tiny.enliven(base)
    base.save_pretrained(folder / "base")
    auto_class = (tiny.HEADS | tiny.MORE_HEADS)[head]
    model = get_peft_model(auto_class.from_pretrained(folder / "base"), config).eval()
    batch = parts.with_labels(tokenizer, parts.SENTENCES[7:11])
    if head == "sequence":
        batch["labels"] = torch.tensor([0, 1, 1, 0])
    losses = tiny.train(model, batch, steps=25, rate=1e-2)
    assert losses[-1] < losses[0] - 1e-3

    logits = model(**batch).logits
    model.save_pretrained(folder / "adapter")
    reloaded = PeftModel.from_pretrained(auto_class.from_pretrained(folder / "base"), folder / "adapter")
    torch.testing.assert_close(reloaded(**batch).logits, logits)
    return reloaded, batch, logits


@pytest.mark.parametrize("kind", ["trigram", "hash-char", "packed", "stock"])
@pytest.mark.parametrize(
    ("head", "targets"),
    [*((head, targets) for head in CASES for targets in (None, "all-linear")), ("causal", ["o_proj", "up_proj"])],
)
def test_lora_trains_saves_and_merges(kind, head, targets, tmp_path):
    from peft import LoraConfig

    config = LoraConfig(task_type=CASES[head][1], target_modules=targets)
    model, batch, logits = train_and_reload(kind, head, config, tmp_path)
    model.merge_and_unload().save_pretrained(tmp_path / "merged")
    merged = (tiny.HEADS | tiny.MORE_HEADS)[head].from_pretrained(tmp_path / "merged")
    torch.testing.assert_close(merged(**batch).logits, logits, atol=1e-4, rtol=1e-4)


def test_all_linear_adapts_the_byte_decoder():
    from peft import LoraConfig, get_peft_model

    model, _ = parts.language_model("trigram")
    adapted = get_peft_model(model, LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear"))
    assert "model.speller.layers.0.widen" in adapted.targeted_module_names


@pytest.mark.parametrize("head", ["causal", "sequence"])
def test_prompt_tuning_trains_and_saves(kind, head, tmp_path):
    from peft import PromptTuningConfig

    config = PromptTuningConfig(task_type=CASES[head][1], num_virtual_tokens=4)
    model, batch, _ = train_and_reload(kind, head, config, tmp_path)
    if head == "causal":
        prompt = {name: batch[name][:1, :7] for name in ("input_ids", "attention_mask")}
        ids = model.generate(**prompt, min_new_tokens=6, max_new_tokens=6, **AS_DICT)
        at_once = model(input_ids=ids.sequences).logits[0, -7:-1]
        torch.testing.assert_close(torch.cat(ids.logits), at_once, atol=1e-4, rtol=1e-4)


def test_every_vector_of_a_prompt_that_starts_from_a_text_learns(kind, tmp_path):
    from peft import PromptTuningConfig, get_peft_model

    model, tokenizer = parts.language_model(kind)
    tokenizer.save_pretrained(tmp_path)
    start = {"prompt_tuning_init": "TEXT", "prompt_tuning_init_text": "Übersetze", "tokenizer_name_or_path": tmp_path}
    adapted = get_peft_model(model, PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=6, **start))
    adapted(**parts.with_labels(tokenizer, parts.SENTENCES[:2])).loss.backward()
    assert adapted.prompt_encoder["default"].embedding.weight.grad.norm(dim=1).all()


@pytest.mark.parametrize("method", ["lora", "lora with the head", "prompt tuning"])
def test_a_reloaded_adapter_writes_the_token_that_it_learned(method, tmp_path):
    """The adapter is saved without the model's list of added tokens, and the token may be far from certain."""
    from peft import LoraConfig, PeftModel, PromptTuningConfig, get_peft_model

    config = {
        "lora": LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear"),
        "lora with the head": LoraConfig(task_type="CAUSAL_LM", modules_to_save=["lm_head"]),
        "prompt tuning": PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=4),
    }[method]
    base, tokenizer = parts.language_model("trigram")
    tokenizer.add_tokens(["<tool>"])
    tiny.enliven(base).save_pretrained(tmp_path / "base")  # or a prompt could not sway it
    adapted = get_peft_model(base, config)
    batch = parts.with_labels(tokenizer, ["go<tool>"])
    batch["labels"][:, :-1] = -100
    tiny.train(adapted, batch, steps=60, rate=3e-2)
    adapted.save_pretrained(tmp_path)

    def complete(model):
        return tokenizer.decode(model.generate(**tokenizer("go", return_tensors="pt"), max_new_tokens=1)[0])

    reloaded = PeftModel.from_pretrained(tiny.HEADS["causal"].from_pretrained(tmp_path / "base"), tmp_path)
    assert complete(adapted) == complete(reloaded) == "[CLS]go<tool>"
    if method != "prompt tuning":
        reloaded.merge_and_unload().save_pretrained(tmp_path / "merged")
        assert complete(tiny.HEADS["causal"].from_pretrained(tmp_path / "merged")) == "[CLS]go<tool>"


def test_prompt_tuning_on_packed_ids_is_refused_with_the_remedy(tmp_path):
    from peft import PromptTuningConfig

    with pytest.raises(ValueError, match='spelling="bytes"'):
        train_and_reload("packed", "causal", PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=4), tmp_path)
