"""The studies that ship with the package."""

from importlib.resources import files

from demeanor.errors import InputError, unknown
from demeanor.text import bundled


def bundled_studies() -> list[str]:
    return sorted(path.name.removesuffix(".toml") for path in files(__name__).iterdir() if path.name.endswith(".toml"))


def bundled_text(name: str) -> str:
    if name.lower() not in bundled_studies():
        raise InputError(f"There is no file {name!r}. {unknown('study', name, bundled_studies())}")
    return bundled(f"study/bundled/{name.lower()}.toml").text
