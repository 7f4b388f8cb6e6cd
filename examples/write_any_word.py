"""Train a causal language model whose ids are bytes, so that it can write words that are in no list."""

from tempfile import TemporaryDirectory

from transformers import (
    AutoModelForCausalLM,
    DataCollatorForLanguageModeling,
    LlamaConfig,
    Trainer,
    TrainingArguments,
    pipeline,
    set_seed,
)

from hf_tokplug import HashedConfig, TrigramTokenizer

TEXTS = ["the żubr lives near Białowieża", "my sister flew to 東京"]

set_seed(0)
tokenizer = TrigramTokenizer(spelling="bytes", special_tokens_pattern="bos")
backbone = LlamaConfig(hidden_size=64, num_hidden_layers=1, num_attention_heads=2, intermediate_size=128)
model = AutoModelForCausalLM.from_config(HashedConfig.for_tokenizer(tokenizer, backbone))
with TemporaryDirectory() as folder:
    arguments = TrainingArguments(folder, max_steps=80, learning_rate=3e-3, save_strategy="no")
    rows = [tokenizer(text + tokenizer.eos_token) for text in TEXTS]
    Trainer(model, arguments, DataCollatorForLanguageModeling(tokenizer, mlm=False), rows).train()

generate = pipeline("text-generation", model.eval(), tokenizer=tokenizer)
for prompt in ("the", "my sister"):
    print(generate(prompt, max_new_tokens=40, do_sample=False)[0]["generated_text"])  # the limit counts bytes
