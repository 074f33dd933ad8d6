"""What a model remembers of the file that it was fitted on, so that later files are read alike."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hornbeam.data.files.words import means_no_value, missing_words, tidy
from hornbeam.tree.schema import UNSEEN, Column, Kind


@dataclass(frozen=True)
class FileHabits:
    # Every column of the file in order, by which the columns of a file with no header are found.
    columns: tuple[str, ...] = ()
    header: bool = True
    weight: str | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    day_first: bool | None = None
    # The unit written beside the numbers of a column.
    units: dict[str, str] = field(default_factory=dict)

    def forgiving(self, column: Column, convert: Callable[[Any], float]) -> Callable[[Any], float]:
        """Lets `convert` take a data frame of the file, with its padding and words for missing."""
        missing = missing_words(self.missing, self.not_missing) if column.has_missing else ()

        def convert_cell(cell: Any) -> float:
            if not isinstance(cell, str):
                return convert(cell)
            text = tidy(cell)
            is_text = column.kind is Kind.CATEGORY
            if is_text and (code := convert(text)) != UNSEEN:
                return code
            is_missing = text in missing or (
                column.has_missing and not is_text and means_no_value(text)
            )
            return math.nan if is_missing else convert(text)

        return convert_cell
