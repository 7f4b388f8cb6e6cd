"""Continue the pretraining of a causal model after its vocabulary has changed.

    python recipes/fine_tune.py smollm-russian russian.txt smollm-russian-tuned

Extend and transplant keep what a model knew. This step is the one that can teach it a language. It changes every
weight, so mix in some text of the kinds that the model must not forget, such as English and chats.
"""

import shutil
from pathlib import Path

import torch
import typer
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments, default_data_collator

from hf_tokplug import read_corpus


def main(folder: Path, corpus: Path, output: Path, steps: int = 1000, length: int = 512, rate: float = 1e-4) -> None:
    if output.exists():
        raise typer.BadParameter(f"{output} already exists.")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    # The texts are joined by the end token and cut into blocks of one length, so nothing is padded.
    ids = [index for text in read_corpus(corpus).texts() for index in (*tokenizer.encode(text), tokenizer.eos_token_id)]
    blocks = [ids[start : start + length] for start in range(0, len(ids) - length + 1, length)]
    examples = [{"input_ids": block, "labels": block} for block in blocks]

    settings = TrainingArguments(
        output, max_steps=steps, learning_rate=rate, warmup_steps=steps // 20, save_strategy="no"
    )
    trainer = Trainer(model, settings, train_dataset=examples, data_collator=default_data_collator)
    trainer.train()

    # Saving the tokenizer anew would drop its tokenizer.model, and any step of its file that its class overrides.
    weights = shutil.ignore_patterns("*.safetensors", "*.safetensors.index.json")
    shutil.copytree(folder, output, ignore=weights, dirs_exist_ok=True)
    model.save_pretrained(output)


if __name__ == "__main__":
    typer.run(main)
