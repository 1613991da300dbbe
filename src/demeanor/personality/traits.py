"""The Big Five."""

from collections.abc import Mapping

TRAITS = {"E": "Extraversion", "A": "Agreeableness", "C": "Conscientiousness", "N": "Neuroticism", "O": "Openness"}
LOWEST, HIGHEST = 1, 5

Profile = Mapping[str, float]
"""Scores from 1 to 5, by trait letter."""
