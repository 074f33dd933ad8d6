"""The largest tables that Hornbeam takes. Anything larger is refused before work starts."""

from hornbeam.data.memory import CLUSTER_ADVICE
from hornbeam.errors import InputError

MAX_ROWS = 2**30 - 1
MAX_COLUMNS = 1_000_000
# Every node holds a share for every class.
MAX_CLASSES = 4096
MAX_CATEGORIES = 2**24
# A sparse matrix is made dense, which at this size takes 2 GB.
MAX_SPARSE_CELLS = 250_000_000


def check_limit(count: int, limit: int, subject: str, things: str, advice: str = "") -> None:
    if count > limit:
        message = f"{subject} has {count:,} {things}, and the limit is {limit:,}. {advice}"
        raise InputError(message.rstrip())


def check_table_size(n_rows: int, n_columns: int) -> None:
    check_limit(n_rows, MAX_ROWS, "The table", "rows", CLUSTER_ADVICE)
    check_limit(n_columns, MAX_COLUMNS, "The table", "columns")
