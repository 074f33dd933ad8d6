"""Cells as text: tidying them, the spellings of missing, and matching names."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

# Missing in any column.
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "\\N", "#N/A"}
    | {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# Missing among numbers, dates and booleans, in any letter case. Elsewhere they are fair labels.
_NO_VALUE = frozenset(
    {"-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "none", "nil", "missing"}
    | {"na", "n/a", "n.a.", "nan", "-nan", "null", "(null)", "(blank)"}
)
BOOLEANS = {"false": False, "true": True}

_INVISIBLE = "\0\x1a\u200b\ufeff"
_WORD_BREAKS = re.compile(r"[\s_.-]+")


def tidy(text: str) -> str:
    """Without the spaces around it, and with spaces and accents stored the usual way."""
    return unicodedata.normalize("NFC", text.strip().strip(_INVISIBLE).strip().replace("\xa0", " "))


def missing_words(added: Iterable[str], removed: Iterable[str]) -> frozenset[str]:
    return MISSING.union(map(tidy, added)).difference(removed) | {""}


def means_no_value(text: str) -> bool:
    return text.lower() in _NO_VALUE


def loosely(name: str) -> str:
    """The same for `Body Mass`, `body_mass` and `BODY.MASS`."""
    return _WORD_BREAKS.sub("", unicodedata.normalize("NFKC", tidy(name)).casefold()) or name


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(texts: Iterable[str], limit: int = 8) -> str:
    texts = list(texts)
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(map(quoted, texts[:limit])) + more


def suggestion(name: str, choices: Sequence[str], everything: Sequence[str] = ()) -> str:
    by_loose_name = {loosely(choice): choice for choice in choices}
    if nearest := difflib.get_close_matches(loosely(name), by_loose_name, n=1, cutoff=0.7):
        return f"Did you mean {quoted(by_loose_name[nearest[0]])}?"
    return f"It has {listing(everything or choices)}."
