"""Functions whose source is copied into exported Python, so they use only the standard library.

Each reads a cell as `hornbeam.data.values` does, with None for a missing one.
"""

import datetime
import enum
from typing import Any


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if hasattr(value, "dtype"):  # A NumPy scalar.
        is_time = value.dtype.kind in "mM"
        value = (value.astype(f"{value.dtype.kind}8[us]") if is_time else value).item()
    # NaN, NaT and NA are not equal to themselves.
    return value if (value == value) is True else None


def _number(value: Any) -> float | None:
    value = _plain(value)
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value, None) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(seconds=1)
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    number = float(value)
    return number if number == number else None


def _datetime(value: Any) -> datetime.datetime | None:
    """In UTC, if the value has a time zone."""
    value = _plain(value)
    if value is None or not str(value).strip():
        return None
    moment = datetime.datetime.fromisoformat(str(value).strip())
    return moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())


def _date(value: Any) -> datetime.date | None:
    moment = _datetime(value)
    return None if moment is None else moment.date()


def _spelt(text: str) -> Any:
    """The number or boolean that a text spells, or else the text."""
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            continue
    return {"false": False, "true": True}.get(text.strip().lower(), text)


def _boolean(value: Any) -> bool | None:
    value = _plain(value)
    if isinstance(value, str):
        value = _spelt(value) if value.strip() else None
    if value not in (None, False, True):
        raise ValueError(f"{value!r} is neither true nor false.")
    return None if value is None else bool(value)


def _category(value: Any, known: set[Any]) -> Any:
    """1, 1.0 and "1" find each other. Text matches other text only to the letter."""
    value = _plain(value)
    if value is None or value in known:
        return value
    if isinstance(value, bool):
        for answer in ("yes", "Yes", "YES", "t", "T") if value else ("no", "No", "NO", "f", "F"):
            if answer in known:
                return answer
    if hasattr(value, "as_integer_ratio"):
        number = int(value) if value % 1 == 0 else float(value)
        texts = [text for text in known if isinstance(text, str) and _spelt(text) == number]
        return texts[0] if len(texts) == 1 and number not in known else number
    if isinstance(value, datetime.datetime):
        value = value.astimezone(datetime.UTC) if value.tzinfo else value
        value = str(value).removesuffix(" 00:00:00")
    text = str(value)
    return _spelt(text) if text not in known and _spelt(text) in known else text


def _respelt(value: Any, spellings: dict[Any, Any]) -> Any:
    """What the cell stood for in the file that the tree was fitted on."""
    return spellings.get(value, value)


def _unless_word(value: Any, missing: set[str]) -> Any:
    return None if isinstance(value, str) and value.strip().lower() in missing else value
