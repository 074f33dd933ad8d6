"""Measuring and wrapping text without a renderer.

Pictures are set in Liberation Sans, which ships in fonts/ and has the letter widths of Arial and
Helvetica, so one layout is right on nearly every machine.
"""

import math
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

FAMILY = "'Liberation Sans', Arial, Helvetica, sans-serif"
REGULAR_FILE = Path(__file__).with_name("fonts") / "LiberationSans-Regular.ttf"
BOLD_FILE = REGULAR_FILE.with_name("LiberationSans-Bold.ttf")

# A fallback font may set a whole line, and its Latin letters can be this much wider.
_FALLBACK_SLACK = 1.15


class Style(NamedTuple):
    size: float
    bold: bool = False

    @property
    def line_height(self) -> float:
        # Room for the tall line boxes of Chinese, Japanese and Korean fonts.
        return math.ceil(self.size * 1.45)


class Line(NamedTuple):
    text: str
    width: float
    # If not, the width is a generous guess at a font that only the viewer's machine knows.
    is_exact: bool


class Block(NamedTuple):
    lines: tuple[Line, ...]
    style: Style
    width: float
    height: float


@lru_cache(maxsize=4096)
def wrap(text: str, style: Style, limit: float) -> Block:
    """Breaks at spaces where it can, into lines of even length. Nothing is left out."""
    whole = _measure(text, style)
    lines = [whole] if text else []
    if whole.width > limit:
        # A very long text makes a wider block rather than a tower.
        limit = max(limit, math.sqrt(whole.width * style.line_height * 2))
        lines = _break(text, style, limit)
        even = sum(line.width for line in lines) / len(lines)
        longest_word = max(_measure(word, style).width for word in text.split(" "))
        evened = _break(text, style, min(limit, max(even * 1.2, longest_word)))
        lines = evened if len(evened) == len(lines) else lines
    width = max((line.width for line in lines), default=0.0)
    return Block(tuple(lines), style, width, len(lines) * style.line_height)


def _break(text: str, style: Style, limit: float) -> list[Line]:
    lines = []
    start = 0
    while start < len(text):
        end = start + 1
        while end < len(text) and _measure(text[start : end + 1], style).width <= limit:
            end += 1
        if end < len(text) and text[end] != " ":
            line = text[start:end]
            joint = line.rfind(" ", 1) + 1 or max(line.rfind(mark, 1) for mark in "_-/、") + 1
            end = start + joint if joint else end
        lines.append(_measure(text[start:end].rstrip(" "), style))
        start = end + (text[end : end + 1] == " ")
    return lines


def _measure(text: str, style: Style) -> Line:
    widths = _widths(style.bold)
    try:
        return Line(text, sum(map(widths.__getitem__, text)) * style.size, True)
    except KeyError:
        ems = (widths.get(char, 0) * _FALLBACK_SLACK or _guess(char) for char in text)
        return Line(text, sum(ems) * style.size, False)


def script_of(line: Line) -> str:
    """Which kind of fallback font a line needs: "cjk", "other", or none."""
    if line.is_exact:
        return ""
    is_wide = (unicodedata.east_asian_width(char) == "W" and char.isalpha() for char in line.text)
    return "cjk" if any(is_wide) else "other"


def _guess(char: str) -> float:
    """A width in ems that common fonts seldom exceed."""
    category = unicodedata.category(char)
    if category in ("Mn", "Me"):
        return 0.0
    if category == "So":
        return 1.3
    return 0.75 if unicodedata.bidirectional(char) in ("AL", "AN") else 1.02


@cache
def _widths(bold: bool) -> dict[str, float]:
    """The width in ems of each character that the font has."""
    from fontTools.ttLib import TTFont

    with TTFont(BOLD_FILE if bold else REGULAR_FILE, lazy=True) as font:
        em, metrics = font["head"].unitsPerEm, font["hmtx"]
        return {chr(code): metrics[glyph][0] / em for code, glyph in font.getBestCmap().items()}
