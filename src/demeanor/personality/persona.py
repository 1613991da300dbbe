"""The text that gives an agent a profile (Sakai et al., Appendix C), and its controls."""

import tomllib
from bisect import bisect_right
from functools import cache
from typing import Any, Literal

from demeanor.personality.traits import TRAITS, Profile
from demeanor.text import Text, bundled, render

TEMPLATE = "personality/data/persona.txt"
SENTENCES = "personality/data/sentences.toml"
CONTROLS = "personality/data/controls.toml"
BAND_EDGES = (1.5, 2.5, 3.5, 4.5)

Style = Literal["both", "numbers", "sentences", "plain"]
"""`plain` is sentences alone, with none that names a way to play."""


@cache
def data(path: str) -> dict[str, Any]:
    return tomllib.loads(bundled(path).text)


def persona_text(profile: Profile, style: Style = "both", template: Text | None = None) -> str:
    """A band includes its lower edge and is chosen on the unrounded score."""
    sentences = data(SENTENCES) | ({"A": data(CONTROLS)["plain_agreeableness"]} if style == "plain" else {})
    traits = [
        {
            "letter": trait,
            "name": name,
            "score": f"{profile[trait]:.1f}",
            "band": (band := bisect_right(BAND_EDGES, profile[trait])),
            "sentence": sentences[trait][band],
        }
        for trait, name in TRAITS.items()
    ]
    numbers = style in ("both", "numbers")
    return render(template or bundled(TEMPLATE), traits=traits, numbers=numbers, sentences=style != "numbers")


def near_band_edge(mean: float, standard_error: float) -> bool:
    """Whether another measurement could well give the persona a different sentence."""
    return any(abs(mean - edge) < 2 * standard_error for edge in BAND_EDGES)
