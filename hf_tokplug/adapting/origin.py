"""Where a model was loaded from. It remembers its folder or repository, but not the revision or the subfolder."""

import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from os import PathLike
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, scan_cache_dir, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import (
    CacheNotFound,
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
    RemoteEntryNotFoundError,
)
from huggingface_hub.utils import httpx, validate_repo_id

from hf_tokplug.core.display import first_line

_WEIGHT_FILES = ("*.safetensors", "pytorch_model*.bin")


class UnreachableError(OSError):
    """There is no telling whether a repository has a file."""


@dataclass(frozen=True)
class Origin:
    """A folder or a Hub name, with the arguments of `from_pretrained` that say where in it. None means not known."""

    source: str = ""
    revision: str | None = None
    subfolder: str | None = None
    token: str | bool | None = field(default=None, repr=False)
    cache_dir: str | PathLike[str] | None = None
    local_files_only: bool = False

    def __str__(self) -> str:
        revision = "" if self.revision is None else f"revision={self.revision!r}, "
        return f"{revision}subfolder={self.subfolder!r}"

    def candidates(self, model_type: str) -> list["Origin"]:
        """List each place that such a model can have come from. Loading it left its weights on this disk."""
        found = [
            replace(self, revision=revision, subfolder=subfolder)
            for revision, folder in self._folders_on_disk()
            for subfolder in _subfolders_with_model(folder, model_type)
            if self.subfolder is None or Path(self.subfolder) == Path(subfolder)
        ]
        if not found and self.revision is None and not Path(self.source).is_dir():
            warnings.warn(
                f"The cache does not show which revision of {self.source} this model is, so the main one's "
                "sentence-transformers modules are read. Pass the revision or cache_dir that you loaded it with.",
                stacklevel=1,
            )
        return found or [replace(self, subfolder=self.subfolder or "")]

    def parent(self) -> "Origin":
        """The folder above a subfolder."""
        return replace(self, subfolder=Path(self.subfolder or "").parent.as_posix())

    def read(self, name: str) -> bytes | None:
        """A file's content, or None if there is no such file. Raises UnreachableError if the Hub does not say."""
        name = Path(self.subfolder or "", name).as_posix()
        path = Path(self.source, name) if Path(self.source).is_dir() else self._download(name)
        return path.read_bytes() if path is not None and path.is_file() else None

    def list_folders(self, model_type: str) -> list[Path]:
        """List the folders on this disk that such a model can have come from, which a save must not write over."""
        roots = [folder for _, folder in self.list_revisions()]
        return roots + [root / name for root in roots for name in _subfolders_with_model(root, model_type) if name]

    def list_revisions(self) -> list[tuple[str | None, Path]]:
        """List the folder itself, or each cached commit that fits. A source in memory or a deleted folder has none."""
        try:
            return [(commit, folder.absolute()) for commit, folder in self._folders_on_disk()] if self.source else []
        except HFValidationError:
            return []

    def fetch(self, folder: Path, patterns: Sequence[str]) -> None:
        """If the folder lies in a cached commit, download the other files in it that fit the patterns."""
        for commit, root in self.list_revisions():
            if commit is not None and folder.is_relative_to(root):
                wanted = [(folder.relative_to(root) / pattern).as_posix() for pattern in patterns]
                try:
                    snapshot_download(self.source, revision=commit, allow_patterns=wanted)
                except (OSError, httpx.HTTPError) as error:
                    message = f"The result gets only those files of {self.source} that are in the cache"
                    warnings.warn(f"{message}, so it may lack a processor: {first_line(error)}", stacklevel=1)

    @property
    def _cache(self) -> Path:
        return Path(self.cache_dir or constants.HF_HUB_CACHE)

    def _download(self, name: str) -> Path | None:
        try:
            path = hf_hub_download(
                self.source,
                name,
                revision=self.revision,
                token=self.token,
                cache_dir=self._cache,
                local_files_only=self.local_files_only,
            )
        except RemoteEntryNotFoundError:
            return None
        except (HfHubHTTPError, LocalEntryNotFoundError) as error:
            cached = try_to_load_from_cache(self.source, name, self._cache, self.revision)
            if isinstance(cached, str):  # its branch has since been deleted
                return Path(cached)
            is_known_to_be_absent = cached is not None
            if is_known_to_be_absent or _is_plain_not_found(error.__cause__):
                return None
            reason = " ".join(str(error).split())
            raise UnreachableError(f"Cannot get {name} of {self.source} ({reason})") from error
        return Path(path)

    def _folders_on_disk(self) -> list[tuple[str | None, Path]]:
        """The folder itself, or each cached commit of the repository that fits the revision."""
        if Path(self.source).is_dir():
            return [(None, Path(self.source))]
        validate_repo_id(self.source)
        try:
            cache = scan_cache_dir(self._cache)
        except CacheNotFound:
            return []
        return sorted(
            (commit.commit_hash, commit.snapshot_path)
            for repository in cache.repos
            if repository.repo_type == "model" and repository.repo_id == self.source
            for commit in repository.revisions
            if self.revision in (None, commit.commit_hash, *commit.refs)
        )


def _is_plain_not_found(error: BaseException | None) -> bool:
    """A mirror answers so for a missing file, without the header by which the Hub says what is missing."""
    return type(error) is HfHubHTTPError and error.response.status_code == HTTPStatus.NOT_FOUND


def _subfolders_with_model(folder: Path, model_type: str) -> Iterator[str]:
    for config in sorted(folder.rglob("config.json")):
        has_weights = any(any(config.parent.glob(pattern)) for pattern in _WEIGHT_FILES)
        if has_weights and _model_type_in(config) == model_type:
            yield "/".join(config.parent.relative_to(folder).parts)


def _model_type_in(config: Path) -> str | None:
    try:
        return json.loads(config.read_bytes()).get("model_type")
    except (OSError, ValueError, AttributeError):  # no model was loaded from such a file
        return None
