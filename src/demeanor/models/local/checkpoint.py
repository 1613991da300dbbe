"""A checkpoint's files: which they are, what they identify, and how they turn messages into tokens."""

import hashlib
import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub as hub
import transformers
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError
from jinja2 import TemplateError

from demeanor.errors import DemeanorError, InputError
from demeanor.models.protocol import Message
from demeanor.models.settings import ModelSettings

PINNED_DATE = datetime(2026, 1, 1)
"""Some chat templates write the date into the prompt, which would change results overnight."""
_SUFFIXES = (".safetensors", ".json", ".jinja", ".model", ".txt")
_FILES: dict[str, Any] = {
    "allow_patterns": [f"*{suffix}" for suffix in _SUFFIXES],
    "ignore_patterns": ["*/*", "consolidated*"],
}
_DATE_CALL = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


class Checkpoint:
    def __init__(self, settings: ModelSettings) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.title, folder = settings.title, Path(settings.model).expanduser()
        self._repository: str | None = None
        if settings.model.startswith((".", "~")) or folder.is_absolute():
            if not (folder / "config.json").is_file() or not any(folder.glob("*.safetensors")):
                raise InputError(f"Model {settings.name!r}: {folder} is not a folder with config.json and safetensors.")
            if settings.revision:
                raise InputError(f"{self.title} is a folder, so it has no 'revision'. Remove that setting.")
            self.source, self.revision = str(folder), _fingerprint(folder)
        else:
            self.source = self._repository = settings.model
            self.revision = _resolve(settings)
        pinned = {"revision": self.revision} if self._repository else {}
        try:
            self.config: Any = transformers.AutoConfig.from_pretrained(self.source, trust_remote_code=False, **pinned)
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                self.source, trust_remote_code=False, **pinned
            )
        except (OSError, ValueError) as error:
            raise InputError(f"Model {settings.name!r} cannot be opened: {str(error).splitlines()[0]}") from error
        if not self.tokenizer.chat_template:
            raise InputError(f"Model {settings.name!r} has no chat template. Use an instruction-tuned checkpoint.")
        self._template = _DATE_CALL.sub(_pinned_date, self.tokenizer.get_chat_template())

    @property
    def pinned(self) -> dict[str, str]:
        """The settings that name these very files for another process."""
        return {"revision": self.revision} if self._repository else {"name": f"hf/{Path(self.source).resolve()}"}

    def render(self, conversations: Sequence[Sequence[Message]]) -> list[str]:
        try:
            return list(
                self.tokenizer.apply_chat_template(
                    [[message._asdict() for message in messages] for messages in conversations],
                    chat_template=self._template,
                    add_generation_prompt=True,
                    enable_thinking=False,
                    tokenize=False,
                )
            )
        except TemplateError as error:
            raise InputError(f"The chat template of {self.title} refuses the prompt: {error}") from error

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return list(self.tokenizer(list(texts), add_special_tokens=False, return_attention_mask=False)["input_ids"])

    def decode(self, tokens: Sequence[int]) -> str:
        """Special tokens are kept: some models mark their reasoning with them."""
        return str(self.tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    @cached_property
    def bytes_to_download(self) -> int:
        if not self._repository:
            return 0
        try:
            files = hub.snapshot_download(
                self._repository, revision=self.revision, dry_run=True, tqdm_class=_Quiet, **_FILES
            )
        except (OSError, httpx2.HTTPError, hub.errors.DryRunError):  # offline, so it is all here or cannot be had
            return 0
        return sum(file.file_size for file in files if file.will_download)

    def download(self) -> str:
        """The folder that holds the weights."""
        if not self._repository:
            return self.source
        try:
            quiet = None if self.bytes_to_download else _Quiet
            return str(hub.snapshot_download(self._repository, revision=self.revision, tqdm_class=quiet, **_FILES))
        except (OSError, httpx2.HTTPError) as error:
            raise DemeanorError(f"The download failed ({error}). Check the network and the disk.") from error


class _Quiet(hub.utils.tqdm):  # type: ignore[name-defined,misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs | {"disable": True})


def _resolve(settings: ModelSettings) -> str:
    """The commit that the name points to. Offline, the last one that was seen."""
    try:
        return Path(hub.hf_hub_download(settings.model, "config.json", revision=settings.revision)).parent.name
    except (OSError, HFValidationError) as error:
        offline = isinstance(error, LocalEntryNotFoundError)
        why = "is not downloaded and could not be fetched from" if offline else "is not on, or is closed to you at,"
        raise InputError(
            f"Model {settings.name!r} {why} huggingface.co. Check the name and the revision, "
            "run `hf auth login` for a gated model, or write a folder as hf/./folder."
        ) from error


def _fingerprint(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in sorted(path for path in folder.iterdir() if path.suffix in _SUFFIXES and path.is_file()):
        with path.open("rb") as file:
            whole.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:40]


def _pinned_date(call: re.Match[str]) -> str:
    return repr(PINNED_DATE.strftime(call[2]))
