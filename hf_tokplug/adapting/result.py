"""What extend, trim, transplant and retrofit return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.report import Report
from hf_tokplug.serialization.old_files import find_checkpoint_files
from hf_tokplug.serialization.staging import saving_to

DOCUMENTS = ("README.md", "LICEN[CS]E*", "NOTICE*", "USE_POLICY*")  # which the source may bring along


@dataclass(frozen=True)
class Adapted:
    """A pretrained model with another tokenizer.

    Attributes:
        model: The new model. It has the source's class, unless it was retrofitted.
        tokenizer: Its tokenizer.
        report: The figures on held-out text and the verdict, as a dict that prints as a table.
    """

    model: PreTrainedModel = field(repr=False)
    tokenizer: PreTrainedTokenizerBase = field(repr=False)
    report: Report
    _write: Callable[[PreTrainedModel, PreTrainedTokenizerBase, Path], None] = field(repr=False)
    _source_folders: list[Path] = field(repr=False)

    def save_pretrained(self, folder: str | PathLike[str], *, accept_loss: bool = False) -> None:
        """Save the model, the tokenizer, the report, and what else the source's folder had, such as a processor.

        Args:
            folder: Where to save. It is made if need be, and an earlier model in it is replaced.
            accept_loss: Whether to save although the result has failed its verdict.

        Raises:
            ValueError: If the result has failed its verdict, and `accept_loss` is not set.
            FileExistsError: If it is the folder that the source was loaded from.
            OSError: If it cannot be written. It is then as it was.
        """
        verdict = self.report["verdict"]
        if verdict["passed"] is False and not accept_loss:
            raise ValueError(
                f"Nothing was saved. {' '.join(verdict['reasons'])} To save it anyway, pass accept_loss=True."
            )
        with saving_to(folder, replaces=find_checkpoint_files, sources=self._source_folders) as draft:
            self._write(self.model, self.tokenizer, draft)
            for path in [path for pattern in DOCUMENTS for path in draft.glob(pattern)]:
                if Path(folder, path.name).exists():  # it is the user's own, which the source's must not replace
                    path.unlink()
            (draft / self.report.FILE_NAME).write_text(self.report.to_json() + "\n")
