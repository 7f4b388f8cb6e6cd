"""The text that a model gets although no corpus holds it: that of its chat templates, prompts and task prefixes."""

import json
from collections.abc import Iterator

from jinja2 import Environment, TemplateError

from hf_tokplug.adapting.stock.source import Source

_TOOL = {
    "type": "function",
    "function": {
        "name": "f",
        "description": ".",
        "parameters": {
            "type": "object",
            "properties": {"x": {"type": "string", "description": "."}},
            "required": ["x"],
        },
    },
}
_SYSTEM, _USER, _ASSISTANT, _TOOL_RESULT = (
    {"role": role, "content": "."} for role in ("system", "user", "assistant", "tool")
)
_TOOL_CALL = _ASSISTANT | {"tool_calls": [{"type": "function", "function": {"name": "f", "arguments": {"x": "."}}}]}
_CHATS = ([_SYSTEM, _USER, _ASSISTANT, _USER], [_USER], [_USER, _TOOL_CALL, _TOOL_RESULT], [_TOOL_RESULT])


def list_chat_templates(source: Source) -> list[str]:
    """List the tokenizer's chat templates, and the processor's."""
    own = source.tokenizer.chat_template
    templates = list(own.values()) if isinstance(own, dict) else [own]
    templates.append(json.loads(source.folder.model_files.get("chat_template.json", b"{}")).get("chat_template"))
    return [template for template in templates if template]


def list_prompts(source: Source) -> Iterator[str]:
    """Yield all that text.

    Sample chats show a template's words in their context. Its literals cover the branches that no sample takes.
    """
    yield from source.folder.modules.prompts
    tasks = getattr(source.model.config, "task_specific_params", None) or {}
    yield from (settings["prefix"] for settings in tasks.values() if settings.get("prefix"))  # as T5's "summarize: "
    for template in list_chat_templates(source):
        for token in Environment().lexer.tokenize(template):
            if token.type in ("data", "string"):
                yield from (token.value, f" {token.value}", f"\n{token.value}")
        for chat in _CHATS:
            for tools in (None, [_TOOL]):
                try:
                    yield source.tokenizer.apply_chat_template(
                        chat, tools=tools, chat_template=template, tokenize=False, add_generation_prompt=True
                    )
                except (TemplateError, ValueError, TypeError):  # a template may refuse a role or an order of turns
                    continue
