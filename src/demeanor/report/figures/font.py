"""The figures' typeface. Embedding the whole of it in a PDF takes as long as all the rest of a figure."""

import atexit
import shutil
import string
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import matplotlib
from fontTools.subset import Options, Subsetter
from fontTools.ttLib import TTFont
from matplotlib.font_manager import fontManager

_USUAL = string.printable + "−–…×β"
_WHOLE, _SUBSET = "DejaVu Sans", "DejaVuSansSubset"


@cache
def font_families() -> tuple[str, str]:
    """A copy of DejaVu Sans with only the usual characters, then the whole of it for any others."""
    subsetter = Subsetter(Options(drop_tables=["FFTM", "MATH"]))
    subsetter.populate(text=_USUAL)
    path = Path(mkdtemp(prefix="demeanor"), f"{_SUBSET}.ttf")
    atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
    with TTFont(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), recalcTimestamp=False) as font:
        subsetter.subset(font)
        for record in font["name"].names:  # under one name, the two would have their glyphs mixed up in an SVG
            if str(record) in (_WHOLE, _WHOLE.replace(" ", "")):
                record.string = _SUBSET
        font.save(path)
    fontManager.addfont(path)
    return _SUBSET, _WHOLE
