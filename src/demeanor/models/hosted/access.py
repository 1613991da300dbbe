"""Where a hosted model lives, and which key may go there."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from demeanor.errors import InputError
from demeanor.models.providers import PROVIDERS, Provider
from demeanor.models.settings import ModelSettings

_ACCOUNT_HEADERS = ("Authorization", "OpenAI-Organization", "OpenAI-Project")


@dataclass(frozen=True)
class Access:
    url: str
    key: str = field(repr=False)
    key_remedy: str
    withheld: tuple[str, ...]
    """Headers that the SDK would take from the environment, and that are meant for another host."""

    @property
    def public_url(self) -> str:
        """Without any password or query."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def redact(self, text: str) -> str:
        """Providers echo a wrong key, whole or with its middle starred out."""
        text = re.sub(r"\S+\*{4,}\S+", "[key]", text.replace(self.url, self.public_url))
        return text.replace(self.key, "[key]") if len(self.key) > 4 else text


def find_access(settings: ModelSettings, provider: Provider) -> Access:
    usual_url = (os.environ.get(provider.url_variable) or provider.url).strip().rstrip("/")
    url = (settings.base_url or usual_url).rstrip("/")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"{settings.title} needs an http(s) address in {provider.url_variable} or in base_url.")

    # A study file from someone else must not be able to send the usual key to a host of its choosing.
    trusted = url in (usual_url, provider.url) or parts.hostname in ("localhost", "127.0.0.1", "::1")
    owners = [other for other in PROVIDERS.values() if settings.api_key_env in other.key_variables]
    if not trusted and any(
        other.url and not other.self_hosted and urlsplit(other.url).hostname != parts.hostname for other in owners
    ):
        raise InputError(
            f"{settings.title}: {settings.api_key_env} is not sent to a base_url that a study chooses. "
            f"Put the address in {provider.url_variable}, or the key in a variable of its own."
        )
    variables = (settings.api_key_env,) if settings.api_key_env else provider.key_variables if trusted else ()
    variable = next((name for name in variables if os.environ.get(name, "").strip()), None)
    key = os.environ[variable].strip() if variable else ""
    remedy = "Set api_key_env to the name of the variable that holds the key for this base_url."
    if settings.api_key_env and not variable:  # it may be a pasted key, and is not to be printed
        remedy = "Set the environment variable that api_key_env names."
    elif variables:
        remedy = f"Put a valid key in the environment variable {variable or variables[-1]}."
    needs_key = settings.api_key_env or (not provider.self_hosted and (url == provider.url or not provider.url))
    if not key and needs_key:
        raise InputError(f"{settings.title} has no API key. {remedy}")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"The API key for {settings.title} has characters that no key has. {remedy}")
    withheld: tuple[str, ...] = ()
    if settings.provider != provider.sdk or url not in (usual_url, provider.url):
        custom = os.environ.get(f"{provider.sdk.upper()}_CUSTOM_HEADERS", "").split("\n")
        withheld = (*(line.partition(":")[0].strip() for line in custom if ":" in line), *_ACCOUNT_HEADERS)
    # The SDKs insist on some key, and would otherwise take their own provider's from the environment.
    return Access(url if parts.path else url + provider.url_path, key or "none", remedy, withheld)
