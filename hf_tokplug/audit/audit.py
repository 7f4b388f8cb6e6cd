"""`audit_tokenizer`, and the list of its checks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, get_args

from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.audit.checks import chat, differences, embeddings, lost_text, saved_file, unreachable
from hf_tokplug.audit.finding import Finding, Severity
from hf_tokplug.audit.opening import Spec, add_model, open_subject
from hf_tokplug.audit.subject import Subject

if TYPE_CHECKING:
    from transformers.modeling_utils import PreTrainedModel

CHECKS: list[Callable[[Subject], Iterator[Finding]]] = [
    lost_text.check_lost_text,
    unreachable.check_unreachable_tokens,
    saved_file.check_class_follows_file,
    chat.check_template_runs,
    chat.check_double_bos,
    chat.check_pad_is_eos,
    chat.check_template_markers,
    chat.check_stop_token,
    embeddings.check_ids_have_rows,
    embeddings.check_undertrained_tokens,
    differences.check_differences,
]


def audit_tokenizer(
    spec: Spec | PreTrainedTokenizerBase,
    model: "Spec | PreTrainedModel | None" = None,
    against: Spec | PreTrainedTokenizerBase | None = None,
) -> list[Finding]:
    """Look for the traps in a tokenizer that spoil training or serving. It needs no corpus.

    Args:
        spec: Any spec that `load_tokenizer` takes, or a loaded tokenizer. For a folder or a Hub name, the audit also
            reads the model's configurations, but not its weights. A Hub name may end in "@revision".
        model: A model, or its folder or Hub name. With it, the audit also looks for under-trained tokens.
        against: Another tokenizer, given like `spec`, that should be the same.

    Returns:
        The findings, with errors first and notes last. A sound tokenizer has none.

    Raises:
        FileNotFoundError: A tokenizer's path leads to nothing.
        TypeError: A tokenizer is given as something else.
        ValueError: A tokenizer or the model does not open, or the model has no embedding matrix.

    Examples:
        >>> from transformers import BertTokenizer
        >>> cased, uncased = (BertTokenizer({"[UNK]": 0, "a": 1}, do_lower_case=lower) for lower in (False, True))
        >>> [(finding.severity, finding.code) for finding in audit_tokenizer(cased, against=uncased)]
        [('error', 'differs')]
    """
    subject = open_subject(spec)
    if model is not None:
        subject = add_model(subject, model)
    if against is not None:
        subject = replace(subject, other=open_subject(against))
    findings = [finding for check in CHECKS for finding in check(subject)]
    return sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))
