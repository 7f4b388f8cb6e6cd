"""Train a masked language model with the stock collator, and fill a mask from its lexicon."""

from tempfile import TemporaryDirectory

from transformers import (
    AutoModelForMaskedLM,
    BertConfig,
    DataCollatorForLanguageModeling,
    Trainer,
    TrainingArguments,
    pipeline,
    set_seed,
)

from hf_tokplug import HashedConfig, TrigramTokenizer, build_lexicon

TEXTS = ["the library opens at nine", "my sister bought three apples", "it rained all night long"]

set_seed(0)
tokenizer = TrigramTokenizer(num_buckets=1024, lexicon=build_lexicon(TEXTS, size=1000, min_texts=1))
backbone = BertConfig(hidden_size=64, num_hidden_layers=1, num_attention_heads=2, intermediate_size=128)
model = AutoModelForMaskedLM.from_config(HashedConfig.for_tokenizer(tokenizer, backbone))
with TemporaryDirectory() as folder:
    arguments = TrainingArguments(folder, max_steps=300, learning_rate=3e-3, save_strategy="no")
    collator = DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.3)
    Trainer(model, arguments, collator, [tokenizer(text) for text in TEXTS * 8]).train()

print(pipeline("fill-mask", model.eval(), tokenizer=tokenizer)("my sister [MASK] three apples")[0]["sequence"])
