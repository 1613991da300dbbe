"""What a study may say about a model."""

import json
from collections.abc import Iterable
from itertools import chain
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

from demeanor.models.protocol import Decoding

PROTOCOL_TEMPERATURE = 0.7
_OWNED_FIELDS = {
    "model", "messages", "contents", "n", "seed", "stream", "temperature", "service_tier", "reasoning_effort",
    "verbosity", "max_tokens", "max_completion_tokens", "maxOutputTokens", "candidateCount", "n_predict",
}  # fmt: skip


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class Price(Section):
    input: float = Field(ge=0)
    """US dollars for a million tokens."""
    output: float = Field(ge=0)
    """The same, hidden reasoning included."""


def _only_further_fields(extra: dict[str, JsonValue]) -> dict[str, JsonValue]:
    def spellings(fields: Iterable[str]) -> dict[str, str]:
        return {field.replace("_", "").lower(): field for field in fields}  # Google's SDK takes either case

    nested = (x for key, x in extra.items() if isinstance(x, dict) and "generationconfig" in spellings([key]))
    written = spellings(chain(extra, *nested))
    if owned := written.keys() & spellings(_OWNED_FIELDS):
        raise ValueError(f"{written[min(owned)]!r} is set by Demeanor or by a key of its own, so it cannot be extra")
    return extra


class Options(Section):
    """Set at the top of a study for every model, or in one model's table. None is the default."""

    temperature: float | None = Field(None, ge=0, le=2)
    """0.7 unless written. A written one that the model cannot take is an error."""
    max_tokens: int | None = Field(None, ge=1, le=200_000)
    """The cap on every reply, the questionnaire and hidden reasoning included."""
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    """By default the model's own."""
    verbosity: Literal["low", "medium", "high"] | None = None
    """For `openai/`, `azure/` and `openrouter/`."""
    extra: Annotated[dict[str, JsonValue], AfterValidator(_only_further_fields)] | None = None
    """Further fields of the request body."""
    base_url: str | None = Field(None, pattern=r"^https?://[^/\s]+\S*$", exclude=True)
    """In place of the provider's variable. It is never stored."""
    api_key_env: str | None = Field(None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", exclude=True)
    """The variable that holds the key, in place of the provider's usual one. It is never stored."""
    service_tier: Literal["default", "flex"] | None = None
    """`flex` is cheaper and slower on some `openai/` models."""
    price: Price | None = None
    """In place of genai-prices. At the top of a study of several models, it is only for those of unknown price."""
    max_n: int | None = Field(None, ge=1, le=128)
    """The most draws in one request. By default 8, and never more than a quarter of the trials."""
    concurrency: int | None = Field(None, ge=1, le=1000)
    """Requests in flight. By default 64, or 8 for `llamacpp/` and `ollama/`."""
    timeout: float | None = Field(None, gt=0, le=86_400)
    """In seconds. By default 300, or 900 for `flex` and your own servers."""
    device: str | None = Field(None, pattern=r"^(cpu|mps|cuda(:\d+)?)$")
    """For `hf/`: `cpu`, `mps`, `cuda` or `cuda:N`. By default the first of CUDA, MPS and CPU that is present."""
    revision: str | None = None
    """For `hf/`: a branch, tag or commit. Pin it if the model may be updated, since a new one reuses no draw."""
    layer_path: str | None = None
    """For `hf/`: the network's list of layers, such as `model.layers`, if steering cannot find it."""

    def written(self) -> dict[str, object]:
        return {key: value for key in Options.model_fields if (value := getattr(self, key)) is not None}

    def decoding(self, default_cap: int, temperature: float | None = None) -> Decoding:
        temperature = self.temperature if temperature is None else temperature
        return Decoding(
            float(PROTOCOL_TEMPERATURE if temperature is None else temperature),
            self.max_tokens or default_cap,
            self.reasoning_effort,
            self.verbosity,
            json.dumps(self.extra or {}, sort_keys=True),
            temperature is not None,
        )


class ModelSettings(Options):
    name: str = Field(min_length=1, max_length=1000, exclude=True)
    """`provider/name`, split at the first slash."""
    label: str | None = Field(None, min_length=1, max_length=200)
    """Its name in results."""

    @property
    def provider(self) -> str:
        return self.name.partition("/")[0].lower()

    @property
    def model(self) -> str:
        return self.name.partition("/")[2]

    @property
    def title(self) -> str:
        """The model's name in results. These get published, so a path on this machine shrinks to its last part."""
        if self.label:
            return self.label
        path = PureWindowsPath(self.model)
        private = path.drive or PurePosixPath(self.model).is_absolute() or self.model.startswith(("~", ".."))
        return f"{self.provider}/{path.name}" if private else self.name
