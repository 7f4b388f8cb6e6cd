"""Train a small trigram classifier with the stock Trainer, save it, and serve it.

    python examples/train_classifier.py TRAIN.csv TEST.csv FOLDER

The files have the columns text and label, as banking77's do.
"""

import sys

from datasets import Dataset
from transformers import AutoModelForSequenceClassification, BertConfig, Trainer, TrainingArguments, pipeline, set_seed

from hf_tokplug import HashedConfig, TrigramTokenizer, add_typos, read_corpus

train_file, test_file, folder = sys.argv[1:]
train, test = (list(read_corpus(file, group_column="label")) for file in (train_file, test_file))
labels = sorted({record.group for record in train})

set_seed(0)
tokenizer = TrigramTokenizer(lowercase_hashes=2, model_max_length=128)  # both of its trigram hashes ignore case
backbone = BertConfig(
    hidden_size=128, num_hidden_layers=1, num_attention_heads=4, intermediate_size=256, max_position_embeddings=128
)
config = HashedConfig.for_tokenizer(tokenizer, backbone, id2label=dict(enumerate(labels)))
model = AutoModelForSequenceClassification.from_config(config)

# Six copies of the texts, each with its own typos, take the place of six epochs.
copies = train * 6
texts = add_typos([record.text for record in copies], seed=1)
label_ids = [labels.index(record.group) for record in copies]
dataset = Dataset.from_dict({**tokenizer(texts, truncation=True), "label": label_ids})
arguments = TrainingArguments(
    folder,
    num_train_epochs=1,
    per_device_train_batch_size=32,
    learning_rate=3e-3,
    weight_decay=0.1,
    label_smoothing_factor=0.1,
    warmup_steps=0.1,
    save_strategy="no",
    dataloader_pin_memory=False,
)
trainer = Trainer(model, arguments, train_dataset=dataset, processing_class=tokenizer)
trainer.train()
trainer.save_model()

classify = pipeline("text-classification", model=folder)
clean = [record.text for record in test]
for name, texts in [("capitals", [text.upper() for text in clean]), ("typos", add_typos(clean)), ("clean", clean)]:
    predictions = classify(texts, batch_size=64, truncation=True)
    correct = sum(prediction["label"] == record.group for prediction, record in zip(predictions, test, strict=True))
    print(f"{name}: accuracy {correct / len(test):.4f}")
