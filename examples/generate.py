"""Train a causal language model with a closed lexicon, generate from it, and swap the lexicon without retraining."""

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

from hf_tokplug import HashedConfig, TrigramTokenizer, build_lexicon

TEXTS = ["the harbour is colourful", "my sister bought three apples"]

set_seed(0)
# "bos" leaves a prompt open. The training texts get their end-of-text token by hand.
tokenizer = TrigramTokenizer(special_tokens_pattern="bos", lexicon=build_lexicon(TEXTS, size=1000, min_texts=1))
backbone = LlamaConfig(hidden_size=64, num_hidden_layers=1, num_attention_heads=2, intermediate_size=128)
model = AutoModelForCausalLM.from_config(HashedConfig.for_tokenizer(tokenizer, backbone, closed_lexicon=True))
with TemporaryDirectory() as folder:
    arguments = TrainingArguments(folder, max_steps=80, learning_rate=3e-3, save_strategy="no")
    rows = [tokenizer(text + tokenizer.eos_token) for text in TEXTS]
    Trainer(model, arguments, DataCollatorForLanguageModeling(tokenizer, mlm=False), rows).train()


def complete(prompt, tokenizer):
    generate = pipeline("text-generation", model.eval(), tokenizer=tokenizer)
    return generate(prompt, max_new_tokens=8, do_sample=False)[0]["generated_text"]


print(complete("the", tokenizer))
american = tokenizer.with_lexicon([word.replace("our", "or") for word in tokenizer.lexicon])
model.use_lexicon_of(american)
print(complete("the", american))
