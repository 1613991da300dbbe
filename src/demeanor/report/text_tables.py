"""Tables for spreadsheets and for papers. Whatever a name holds, it stays text."""

import re
from pathlib import Path

import pandas as pd

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    **{"−": "$-$", "–": "--", "≥": r"$\geq$"},
}


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """A spreadsheet would run a cell that starts like a formula, so such a cell gets a leading apostrophe."""
    table = table.copy(deep=False)
    for name in table.select_dtypes(["object", "string", "category"]):
        risky = {x: f"'{x}" for x in table[name].unique() if isinstance(x, str) and re.match(r"\s*[=+\-@]|[\t\r]", x)}
        if risky:
            table[name] = table[name].astype(object).replace(risky)
    for name in table.select_dtypes("datetimetz"):  # many rows share a second, and formatting one is slow
        table[name] = table[name].astype("category").cat.rename_categories(lambda time: time.isoformat())
    table.to_csv(path, index=False, float_format="%.10g", lineterminator="\n")


def markdown(title: str, table: pd.DataFrame) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_<>|&$~#]|(?<=\])[(\[]", r"\\\g<0>", text)

    header, *body = ("| " + " | ".join(map(escape, row)) + " |" for row in _rows(table))
    return "\n".join([f"**{escape(_line(title))}**", "", header, "| :-- |" + " --: |" * len(table.columns), *body, ""])


def latex(title: str, table: pd.DataFrame) -> str:
    """Needs the booktabs package."""

    def escape(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in _rows(table))
    opening = [
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escape(_line(title))}}}",
    ]
    tabular = [rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*opening, *tabular, r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""])


def _rows(table: pd.DataFrame) -> list[list[str]]:
    return [[_line(cell) for cell in row] for row in (["", *table.columns], *table.itertuples())]


def _line(cell: object) -> str:
    return " ".join(str(cell).split())
