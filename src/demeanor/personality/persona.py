"""The text that gives an agent a profile (Sakai et al., Appendix C)."""

import tomllib
from bisect import bisect_right

from demeanor.personality.traits import TRAITS, Profile
from demeanor.text import bundled, template

TEMPLATE = "personality/data/persona.txt"
SENTENCES = "personality/data/sentences.toml"
BAND_EDGES = (1.5, 2.5, 3.5, 4.5)


def persona_text(profile: Profile) -> str:
    """A band includes its lower edge and is chosen on the unrounded score."""
    sentences = tomllib.loads(bundled(SENTENCES))
    traits = [
        {
            "name": name,
            "score": f"{profile[trait]:.1f}",
            "sentence": sentences[trait][bisect_right(BAND_EDGES, profile[trait])],
        }
        for trait, name in TRAITS.items()
    ]
    return template(TEMPLATE).render(traits=traits)


def near_band_edge(mean: float, standard_error: float) -> bool:
    """Whether another measurement could well give the persona a different sentence."""
    return any(abs(mean - edge) < 2 * standard_error for edge in BAND_EDGES)
