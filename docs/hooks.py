"""MkDocs hooks. The pages are written to be read on a git host, and these make a site of the same files."""

import ast
import logging
import os
import re
from pathlib import Path

from mkdocs.structure.files import File

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
ROOT_PAGES = {
    "index.md": ROOT / "README.md",
    "contributing.md": ROOT / "CONTRIBUTING.md",
    "changelog.md": ROOT / "CHANGELOG.md",
}
RELATIVE_LINK = re.compile(r"\[(?P<text>[^\[\]]*)\]\((?!\w+:)(?P<path>[^)#\s]+)(?P<anchor>#[^)]*)?\)")

REFERENCE_MARK = "<!-- docs/hooks.py puts the reference here. -->"
# A public name is listed under the heading of its subpackage.
HEADINGS = {
    "hf": "Tokenizers",
    "pretokenizers": "Pre-tokenizers",
    "training": "Training",
    "corpus": "Corpora",
    "comparison": "Comparing",
    "audit": "Comparing",
    "showing": "Comparing",
    "adapting": "Pretrained models",
    "models": "Models",
    "integrations": "Models",
}
OTHER_HEADING = "Other"
# What the public functions return. Callers import none of these.
RESULTS = [
    "pretokenizers.base.PreTokenizer",
    "corpus.corpus.Corpus",
    "corpus.records.Record",
    "comparison.collisions.search.Collisions",
    "audit.finding.Finding",
    "adapting.result.Adapted",
    "adapting.report.Report",
]
# The other members of these classes serve the package itself.
ONLY_MEMBERS = {"Corpus": ["texts"], "PreTokenizer": ["spans"]}

log = logging.getLogger("mkdocs.hooks")


def on_files(files, config):
    """Add the pages that lie outside docs/."""
    for name, source in ROOT_PAGES.items():
        files.append(File.generated(config, name, abs_src_path=str(source)))
    return files


def on_page_markdown(markdown, page, config, files):
    source = Path(page.file.abs_src_path)
    markdown = RELATIVE_LINK.sub(lambda link: link_for_site(link, source), markdown)
    return markdown.replace(REFERENCE_MARK, reference()) if REFERENCE_MARK in markdown else markdown


def link_for_site(link, source):
    """Point a link at the site's copy of its target. The site has no copy of the code, so a link to that goes."""
    target = (source.parent / link["path"]).resolve()
    names_on_site = {path: name for name, path in ROOT_PAGES.items()}
    if target in names_on_site or target.is_relative_to(DOCS):
        name = names_on_site.get(target) or target.relative_to(DOCS).as_posix()
        return f"[{link['text']}]({name}{link['anchor'] or ''})"
    if not target.exists():
        log.warning("%s links to %s, which does not exist.", os.path.relpath(source, ROOT), link["path"])
    return link["text"]


def public_paths():
    """Where each public name is defined, such as "hf.trigram.TrigramTokenizer"."""
    stub = ast.parse((ROOT / "hf_tokplug" / "__init__.pyi").read_text("utf-8"))
    imports = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    return [f"{node.module}.{alias.name}" for node in imports for alias in node.names]


def reference():
    """The mkdocstrings directives for every public name and result."""
    sections = {heading: [] for heading in [*HEADINGS.values(), OTHER_HEADING]}
    for path in [*public_paths(), *RESULTS]:
        subpackage = path.partition(".")[0]
        sections[HEADINGS.get(subpackage, OTHER_HEADING)].append(directive(path))
    return "\n\n".join(f"## {heading}\n\n" + "\n\n".join(entries) for heading, entries in sections.items())


def directive(path):
    name = path.rpartition(".")[2]
    # Only our own sources are read, so a class shows what it gets from our base classes and not from transformers.
    options = {"members": ONLY_MEMBERS[name]} if name in ONLY_MEMBERS else {"inherited_members": True}
    return f"::: hf_tokplug.{path}\n    options: {options}"
