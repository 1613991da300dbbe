"""Trait scores over repeats of the questionnaire."""

from io import StringIO

import numpy as np
import pandas as pd

from demeanor.analysis.estimates import Estimate
from demeanor.personality.persona import near_band_edge
from demeanor.personality.traits import HIGHEST, LOWEST, TRAITS
from demeanor.text import bundled

HUMAN = "Human"


def traits_table(ratings: pd.DataFrame) -> pd.DataFrame:
    """`ratings` has a row for each model and repeat, and a column for each trait."""
    rows = []
    for model, group in ratings.groupby("model", sort=False):
        for trait in TRAITS:
            scores, scale = group[trait], (LOWEST, HIGHEST)
            terms = np.column_stack([scores, scores.fillna(LOWEST), scores.fillna(HIGHEST)])
            low, high = Estimate(np.zeros(3), terms, scale, scale).interval()
            flagged = near_band_edge(scores.mean(), scores.std() / np.sqrt(max(1, scores.count())))
            rows.append(
                (model, trait, scores.mean(), scores.std(), low, high, scores.count(), scores.isna().sum(), flagged)
            )
    columns = ["model", "trait", "mean", "sd", "low", "high", "repeats", "incomplete", "near_band_edge"]
    return pd.DataFrame(rows, columns=columns)


def paper_traits() -> pd.DataFrame:
    """Table 1 of Sakai et al.: three models' means and SDs, and people's."""
    return pd.read_csv(StringIO(bundled("personality/data/table1.csv")))
