"""The providers, and opening a model by its name."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydantic import JsonValue

from demeanor.errors import InputError, unknown
from demeanor.models.protocol import Model
from demeanor.models.settings import ModelSettings

IN_AN_ASK = frozenset({"temperature", "max_tokens", "reasoning_effort", "verbosity", "extra", "max_n"})
"""The settings that reach a model of the user's own."""
_CHAT = IN_AN_ASK | {"base_url", "api_key_env", "price", "concurrency", "timeout"}
_HOSTED = _CHAT - {"verbosity"}


@dataclass(frozen=True)
class Provider:
    summary: str
    options: frozenset[str]
    sdk: str = "openai"
    url: str = ""
    url_variable: str = ""
    url_path: str = ""
    """Added to a base URL that has no path."""
    key_variables: tuple[str, ...] = ()
    takes_n: bool = True
    self_hosted: bool = False
    """Free of charge, and in no need of a key."""
    fields: Mapping[str, JsonValue] = field(default_factory=dict)
    """Sent with every request, to switch off what the server would otherwise do unasked."""
    seed_bits: int = 0
    """A server may be started with a fixed seed, which repeats draws unless each request brings its own."""
    caveat: str | None = None


PROVIDERS = {
    "openai": Provider(
        "OpenAI, or any server that speaks Chat Completions",
        _CHAT | {"service_tier"},
        url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
    ),
    "anthropic": Provider(
        "Anthropic (the anthropic extra)",
        _HOSTED,
        sdk="anthropic",
        url="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY",),
        takes_n=False,
    ),
    "google": Provider(
        "The Gemini API (the google extra)",
        _HOSTED,
        sdk="google",
        url="https://generativelanguage.googleapis.com",
        url_variable="GOOGLE_GEMINI_BASE_URL",
        key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    ),
    "azure": Provider(
        "Azure OpenAI, by deployment name",
        _CHAT,
        url_variable="AZURE_OPENAI_ENDPOINT",
        url_path="/openai/v1",
        key_variables=("AZURE_OPENAI_API_KEY",),
    ),
    "openrouter": Provider(
        "OpenRouter",
        _CHAT,
        url="https://openrouter.ai/api/v1",
        url_variable="OPENROUTER_BASE_URL",
        key_variables=("OPENROUTER_API_KEY",),
        takes_n=False,
        fields={"provider": {"require_parameters": True, "allow_fallbacks": False}},
    ),
    "vllm": Provider(
        "A vLLM server",
        _HOSTED,
        url="http://127.0.0.1:8000/v1",
        url_variable="VLLM_BASE_URL",
        url_path="/v1",
        key_variables=("VLLM_API_KEY",),
        self_hosted=True,
        fields={"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1},
        seed_bits=62,
    ),
    "llamacpp": Provider(
        "llama.cpp's llama-server",
        _HOSTED,
        url="http://127.0.0.1:8080/v1",
        url_variable="LLAMACPP_BASE_URL",
        url_path="/v1",
        key_variables=("LLAMA_API_KEY",),
        self_hosted=True,
        fields={"top_p": 1, "top_k": 0, "min_p": 0, "typical_p": 1, "repeat_penalty": 1, "cache_prompt": True},
        seed_bits=31,
    ),
    "ollama": Provider(
        "An Ollama server",
        _HOSTED,
        url="http://127.0.0.1:11434/v1",
        url_variable="OLLAMA_BASE_URL",
        url_path="/v1",
        key_variables=("OLLAMA_API_KEY",),
        takes_n=False,
        self_hosted=True,
        fields={"top_p": 1},
        seed_bits=31,
        caveat="Ollama applies its Modelfile's top_k (40 by default) and repeat penalty: a request cannot undo them.",
    ),
    "hf": Provider(
        "A Hugging Face checkpoint on this machine (the local extra)",
        frozenset({"temperature", "max_tokens", "device", "revision", "layer_path"}),
        sdk="local",
    ),
}


def open_model(settings: ModelSettings) -> Model:
    """Checks the name and settings. Sends no prompt and loads no weights."""
    if not settings.model.strip():
        raise InputError(f"Model {settings.name!r} should be provider/name, such as openai/gpt-4o or hf/./folder.")
    if settings.provider not in PROVIDERS:
        raise InputError(f"Model {settings.name!r}: {unknown('provider', settings.provider, PROVIDERS)}")
    provider = PROVIDERS[settings.provider]
    refuse_other_settings(settings, provider.options)
    with needing_extra(provider.sdk, settings.title):
        if provider.sdk == "local":
            from demeanor.models.local.model import LocalModel

            return LocalModel(settings)
        from demeanor.models.hosted.model import HostedModel

        return HostedModel(settings, provider)


def refuse_other_settings(settings: ModelSettings, taken: frozenset[str]) -> None:
    if refused := settings.written().keys() - taken:
        raise InputError(
            f"{settings.title} does not take the setting {min(refused)!r}. "
            "Remove it, or move it into the tables of the models that do."
        )


@contextmanager
def needing_extra(extra: str, title: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'{title} needs the {extra} extra ({error}). In Demeanor\'s folder, run: pip install ".[{extra}]"'
        ) from error


def is_classic(settings: ModelSettings) -> bool:
    """OpenAI's models from before hidden reasoning, which also take `n` and bill its input once."""
    return settings.provider in ("openai", "azure") and bool(re.match(r"(ft:|chat)?gpt-(3|4)", settings.model))


def reasoning_room(settings: ModelSettings) -> int:
    """Tokens to allow on top of the reply itself. Rate limits count the cap, so it is small where it can be."""
    if settings.provider == "hf":
        return 0
    if is_classic(settings) or settings.reasoning_effort == "none":
        return 240
    return 8176 if settings.reasoning_effort in ("medium", "high", "xhigh", "max") else 2032


def fixes_temperature(settings: ModelSettings) -> bool:
    """Whether the model is known to have no temperature, or to accept one and ignore it."""
    name = settings.model.lower()
    if settings.provider == "anthropic" or re.search(r"deepseek-reasoner|gemini-(3\.[5-9]|[4-9])", name):
        return True
    if re.match(r"(openai/)?(o\d|gpt-[5-9])", name) and settings.reasoning_effort != "none":
        # With no effort given, OpenAI's own answer settles it. OpenRouter gives no such answer.
        return settings.reasoning_effort is not None or settings.provider == "openrouter"
    return settings.provider == "openrouter" and bool(re.search(r"claude-[a-z]+-(4[.-][7-9]|[5-9])", name))
