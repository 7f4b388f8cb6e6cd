site_name: hf_tokplug
site_description: Plug-in tokenizers for Hugging Face transformers
use_directory_urls: false  # so that the site also opens from disk
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
watch: [README.md, CONTRIBUTING.md, CHANGELOG.md, hf_tokplug]

# Each of these warnings fails the build.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # no request to another host
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            allow_inspection: false  # read the sources, not the compiled modules
            docstring_style: google
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            heading_level: 3
            line_length: 100
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - speed.md
      - auditing.md
      - showing.md
      - choosing-a-tokenizer.md
      - corpora.md
      - transformers.md
      - pre-tokenizers.md
      - training.md
      - subwords.md
      - pretrained-models.md
      - retrofit.md
      - models.md
      - other-libraries.md
      - plug-in-tokenizers.md
  - Look up:
      - api.md
      - command-line.md
      - metrics.md
      - saving.md
      - limits.md
      - measurements.md
  - The project:
      - architecture.md
      - contributing.md
      - changelog.md
