"""Programs written against a release keep working. Lines may be added to interface.txt; none may go."""

import inspect
from dataclasses import fields, is_dataclass
from pathlib import Path

import typer

import hf_tokplug
from hf_tokplug.cli import app

# These come from `compare`, `for_tokenizer` and `wrap`, and their constructors are not promised.
WITHOUT_CONSTRUCTOR = ("Comparison", "HashedConfig", "SubwordTokenizer")
FOR_TRANSFORMERS = {"accepts_loss_kwargs", "keys_to_ignore_at_inference"}


def signature(function):
    parameters = [one.replace(annotation=one.empty) for one in inspect.signature(function).parameters.values()]
    return str(inspect.Signature([one for one in parameters if not one.name.startswith("_")]))


def describe_members(name, owner, members):
    for member in members:
        value = getattr(owner, member, None)
        yield f"{name}.{member}{signature(value) if callable(value) else ''}"


def describe_class(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("hf_tokplug")]
    theirs = {member for base in kind.__mro__ if base not in ours for member in vars(base)} - {"forward"}
    members = {member for base in ours for member in vars(base) if not member.startswith("_")}
    members |= {field.name for field in fields(kind) if not field.name.startswith("_")} if is_dataclass(kind) else set()
    return describe_members(name, kind, sorted(members - theirs - FOR_TRANSFORMERS))


def describe_option(option):
    default = (
        "" if option.required or option.default is None or option.default is False else f" (default {option.default})"
    )
    return " ".join(option.opts + option.secondary_opts) + default


def describe_results():
    result = hf_tokplug.compare(["bytes"], {"group": ["text"]})
    yield from (f"row {key}" for key in result.rows[0])
    assert list(result.totals[0]) == [key for key in result.rows[0] if key != "group"]
    found = hf_tokplug.collisions("hash-char", ["text"])
    yield from describe_members("collisions()", found, [name for name in dir(found) if name[0] != "_"])
    corpus = hf_tokplug.read_corpus(["text"])
    yield f"read_corpus().texts{signature(corpus.texts)}"
    yield from (f"record.{name}" for name in next(iter(corpus))._fields)
    yield f"get_pre_tokenizer().spans{signature(hf_tokplug.get_pre_tokenizer('unicode').spans)}"


def describe_package():
    for name in sorted(hf_tokplug.__all__):
        value = getattr(hf_tokplug, name)
        yield name if name in WITHOUT_CONSTRUCTOR or not callable(value) else name + signature(value)
        if inspect.isclass(value):
            yield from describe_class(name, value)
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"tokplug {name} {describe_option(option)}" for option in command.params)
    yield from describe_results()


def test_the_public_interface_is_the_recorded_one():
    assert list(describe_package()) == Path(__file__).with_name("interface.txt").read_text("utf-8").splitlines()
