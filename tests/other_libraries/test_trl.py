"""TRL's trainers, which multiply the base model's states by the output matrix themselves."""

import datasets
import pytest
import torch

from tests.other_libraries import parts

pytestmark = pytest.mark.other_library
TEMPLATE = (
    "{% for message in messages %}{% if message.role == 'user' %}<user>{{ message.content }}<bot>"
    "{% else %}{% generation %}{{ message.content }}{{ eos_token }}{% endgeneration %}{% endif %}{% endfor %}"
)


def chat_model(kind):
    """The chat's tokens are added after the model is made, as they often are."""
    model, tokenizer = parts.language_model(kind, chat_template=TEMPLATE)
    tokenizer.add_special_tokens({"extra_special_tokens": ["<user>", "<bot>"]})
    model.resize_token_embeddings(len(tokenizer))
    return model, tokenizer


def turn(role, content):
    return [{"role": role, "content": content}]


def sft_trainer(model, tokenizer, folder, **options):
    from trl import SFTConfig, SFTTrainer

    chats = [turn("user", f"say {animal}") + turn("assistant", f"a {animal}!") for animal in parts.ANIMALS]
    arguments = SFTConfig(**parts.training(folder, assistant_only_loss=True, max_length=64, **options))
    rows = datasets.Dataset.from_dict({"messages": chats})
    return SFTTrainer(model, arguments, train_dataset=rows, processing_class=tokenizer)


def test_sft_with_packing_learns_the_assistants_turns(kind, tmp_path):
    model, tokenizer = chat_model(kind)
    trainer = sft_trainer(model, tokenizer, tmp_path, packing=True, max_steps=200)
    assert len(trainer.train_dataset) < len(parts.ANIMALS)
    trainer.train()
    losses = parts.losses(trainer)
    assert losses[-1] < losses[0] / 20

    prompt = tokenizer.apply_chat_template(turn("user", "say żubr"), return_tensors="pt", return_dict=True)
    reply = model.eval().generate(**prompt, max_new_tokens=20)[0, prompt["input_ids"].shape[1] :]
    assert tokenizer.decode(reply) == "a żubr![SEP]"


def test_sft_has_the_models_own_loss_with_and_without_packing(kind, tmp_path):
    found = []
    for packing in (True, False):
        model, tokenizer = chat_model(kind)
        for weight in model.parameters():
            torch.nn.init.normal_(weight, std=0.3)  # so that a leak between sequences would show
        trainer = sft_trainer(model, tokenizer, tmp_path, packing=packing, max_steps=1)
        batch = next(iter(trainer.get_train_dataloader()))
        found += [model(**batch).loss.item(), trainer.train().training_loss]
    assert found == pytest.approx([found[0]] * 4, abs=1e-4)


def test_dpo_comes_to_prefer_the_chosen_answers(kind, tmp_path):
    from trl import DPOConfig, DPOTrainer

    pairs = [
        {"prompt": turn("user", "where?"), "chosen": turn("assistant", place), "rejected": turn("assistant", animal)}
        for place, animal in zip(parts.PLACES, parts.ANIMALS, strict=False)
    ]
    (model, tokenizer), (reference, _) = chat_model(kind), chat_model(kind)
    arguments = DPOConfig(**parts.training(tmp_path, max_steps=15))
    rows = datasets.Dataset.from_list(pairs)
    trainer = DPOTrainer(model, reference, arguments, train_dataset=rows, processing_class=tokenizer)
    trainer.train()
    losses = parts.losses(trainer)
    assert losses[0] == pytest.approx(0.693, abs=1e-3)  # log 2, while the two models are the same
    assert losses[-1] < 0.35


def test_a_tokenizer_that_would_end_each_text_twice_is_refused(tmp_path):
    model, tokenizer = chat_model("trigram")
    tokenizer.special_tokens_pattern = "cls_sep"
    with pytest.raises(ValueError, match='special_tokens_pattern="bos"'):
        sft_trainer(model, tokenizer, tmp_path, max_steps=1)


def test_packed_ids_are_refused_with_the_remedy(tmp_path):
    with pytest.raises(ValueError, match='spelling="bytes"'):
        sft_trainer(*chat_model("packed"), tmp_path, max_steps=1).train()
