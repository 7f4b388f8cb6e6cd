"""The API reference is made from the docstrings, so each public item needs one that says all a caller has to know."""

import ast
import inspect
import re
import textwrap
from dataclasses import fields, is_dataclass
from functools import cached_property

import hf_tokplug
from hf_tokplug.adapting.report import Report
from hf_tokplug.adapting.result import Adapted
from hf_tokplug.audit.finding import Finding
from hf_tokplug.comparison.collisions.search import Collisions
from hf_tokplug.corpus.corpus import Corpus
from hf_tokplug.corpus.records import Record
from hf_tokplug.pretokenizers.base import PreTokenizer

# What public functions return. Callers never construct these.
RESULTS = (Adapted, Collisions, Corpus, Finding, PreTokenizer, Record, Report)
WITHOUT_CONSTRUCTOR = {"Comparison", "HashedConfig", "SubwordTokenizer", *(kind.__name__ for kind in RESULTS)}
# Of these results, the other members serve the package itself.
ONLY_PUBLIC_MEMBERS = {Corpus: {"texts"}, PreTokenizer: {"spans", "to_dict"}}
WITH_EXAMPLES = """
    ByteTokenizer HashCharTokenizer PluginTokenizer SubwordTokenizer.wrap TrigramTokenizer add_typos build_lexicon
    collisions compare extend_vocabulary get_pre_tokenizer load_tokenizer read_corpus train_tokenizer trim_vocabulary
""".split()  # noqa: SIM905


def is_ours(value):
    return getattr(value, "__module__", "").startswith("hf_tokplug")


def members_of(kind):
    """The methods and properties that we wrote. An override without a docstring keeps that of transformers or torch."""
    theirs = {name for base in kind.__mro__ if not is_ours(base) for name in vars(base)} - {"forward"}
    for name in ONLY_PUBLIC_MEMBERS.get(kind) or dir(kind):
        member = inspect.getattr_static(kind, name)
        function = getattr(member, "fget", None) or getattr(member, "func", None) or getattr(member, "__func__", member)
        if name.startswith("_") or not inspect.isfunction(function) or not is_ours(function):
            continue
        if name not in theirs or function.__doc__:
            yield function.__qualname__, member if isinstance(member, property | cached_property) else function


def public_items():
    named = [getattr(hf_tokplug, name) for name in hf_tokplug.__all__]
    for value in filter(callable, [*named, *RESULTS]):
        yield value.__name__, value
        if inspect.isclass(value):
            yield from members_of(value)


ITEMS = dict(public_items())


def sections_of(docstring):
    """The text under each heading, such as "Args", with the summary under ""."""
    summary, *rest = re.split(r"^(\w+):$", inspect.cleandoc(docstring), flags=re.MULTILINE)
    return {"": summary} | dict(zip(rest[::2], rest[1::2], strict=True))


def entries_of(section):
    return set(re.findall(r"^    \*{0,2}(\w+): \S", section, flags=re.MULTILINE))


def arguments_of(function):
    return {name for name in inspect.signature(function).parameters if name[0] != "_"} - {"self", "cls"}


def attributes_of(kind):
    names = [field.name for field in fields(kind)] if is_dataclass(kind) else getattr(kind, "_fields", ())
    own_names = [name for name in names if name in kind.__annotations__ and name[0] != "_"]
    return set() if kind in ONLY_PUBLIC_MEMBERS else set(own_names)


def errors_raised_in(function):
    """Only those that its own lines name. It may document more, which come from what it calls."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    raised = [node.exc for node in ast.walk(tree) if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call)]
    return {call.func.id for call in raised if isinstance(call.func, ast.Name) and call.func.id.endswith("Error")}


def faults_of(item):
    if not item.__doc__:
        yield "has no docstring"
        return
    sections = sections_of(item.__doc__)
    listed = {title: entries_of(sections.get(title, "")) for title in ("Args", "Attributes", "Raises")}
    if any(">>>" in text for title, text in sections.items() if title != "Examples"):
        yield "has a doctest outside Examples"
    if inspect.isclass(item):
        yield from (f"lacks the attribute {name}" for name in sorted(attributes_of(item) - listed["Attributes"]))
    if not callable(item) or item.__name__ in WITHOUT_CONSTRUCTOR:
        return

    function = item.__init__ if inspect.isclass(item) else item
    yield from (f"lacks the argument {name}" for name in sorted(arguments_of(function) - listed["Args"]))
    yield from (f"has no argument {name}" for name in sorted(listed["Args"] - arguments_of(function)))
    yield from (f"lacks the error {name}" for name in sorted(errors_raised_in(function) - listed["Raises"]))
    if inspect.signature(function).return_annotation is not None and not sections.keys() & {"Returns", "Yields"}:
        yield "lacks its result"


def test_every_public_item_names_its_arguments_result_and_errors():
    faults = [f"{name} {fault}" for name, item in ITEMS.items() for fault in faults_of(item)]
    assert not faults, "\n".join(faults)


def test_the_main_ones_have_an_example():
    examples = {name: sections_of(ITEMS[name].__doc__).get("Examples", "") for name in WITH_EXAMPLES}
    assert [name for name, example in examples.items() if ">>>" not in example] == []


def test_a_gap_in_a_docstring_is_found():
    def halve(number, *, exact=True) -> int:
        """Halve a number.

        >>> halve(4)
        2

        Args:
            number: An even one.
            round: No longer there.
        """
        raise ValueError(number)

    assert list(faults_of(halve)) == [
        "has a doctest outside Examples",
        "lacks the argument exact",
        "has no argument round",
        "lacks the error ValueError",
        "lacks its result",
    ]
