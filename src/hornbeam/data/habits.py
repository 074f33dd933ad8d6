"""What a model remembers of the file that it was fitted on, so that later files are read alike."""

from dataclasses import dataclass, field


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
