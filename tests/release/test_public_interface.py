"""Programs written against a release keep working. Lines may be added to interface.txt; none may go."""

import inspect
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest
import typer

import hf_tokplug
from hf_tokplug.cli import app

RECORDED = Path(__file__).with_name("interface.txt").read_text("utf-8").splitlines()
# These come from `compare`, `for_tokenizer` and `wrap`, and their constructors are not promised.
WITHOUT_CONSTRUCTOR = ("Comparison", "HashedConfig", "SubwordTokenizer")
FOR_TRANSFORMERS = {"accepts_loss_kwargs", "embeddings", "keys_to_ignore_at_inference", "word_embeddings"}


class Line(str):
    """One fact of the interface, with the shorter signatures that it still honours."""

    earlier = ()


def describe(name, value):
    """A function may gain optional parameters after its others, which breaks no call."""
    if not callable(value):
        return Line(name)
    parameters = [one.replace(annotation=one.empty) for one in inspect.signature(value).parameters.values()]
    parameters = [one for one in parameters if not one.name.startswith("_")]
    line = Line(f"{name}{inspect.Signature(parameters)}")
    named = [one for one in parameters if one.kind != one.VAR_KEYWORD]
    while named and named[-1].default is not inspect.Parameter.empty:
        parameters.remove(named.pop())
        line.earlier += (f"{name}{inspect.Signature(parameters)}",)
    # Nor does it break a call that a model's `input_ids` may be left out.
    line.earlier += tuple(form.replace("input_ids=None", "input_ids") for form in line.earlier if "input_ids=" in form)
    return line


def describe_members(name, owner, members):
    return [describe(f"{name}.{member}", getattr(owner, member, None)) for member in members]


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
    yield describe("read_corpus().texts", corpus.texts)
    yield from (f"record.{name}" for name in next(iter(corpus))._fields)
    yield describe("get_pre_tokenizer().spans", hf_tokplug.get_pre_tokenizer("unicode").spans)


def describe_package():
    for name in sorted(hf_tokplug.__all__):
        value = getattr(hf_tokplug, name)
        yield name if name in WITHOUT_CONSTRUCTOR else describe(name, value)
        if inspect.isclass(value):
            yield from describe_class(name, value)
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"tokplug {name} {describe_option(option)}" for option in command.params)
    yield from describe_results()


@pytest.fixture(scope="module")
def current():
    return list(describe_package())


def test_all_that_is_public_is_recorded(current):
    assert [line for line in current if line not in RECORDED] == []


def test_all_that_is_recorded_still_works(current):
    earlier = [form for line in current for form in getattr(line, "earlier", ())]
    assert [line for line in RECORDED if line not in current and line not in earlier] == []


def test_only_optional_parameters_at_the_end_may_be_new():
    line = describe("f", lambda a, b=1, *, c=2, **options: None)
    assert line.earlier == ("f(a, b=1, **options)", "f(a, **options)")
    assert describe("f", lambda a, b=1, *, c: None).earlier == ()
