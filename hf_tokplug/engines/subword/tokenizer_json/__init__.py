"""The one place that reads and edits a tokenizer.json, or a `tokenizers.Tokenizer` through its JSON.

`parts` reads and builds each part of the pipeline. `vocabulary` adds, drops and renames a model's tokens, and
`post_processors` makes a template follow that. `variants` assembles tokenizers that share a model with their source.
"""
