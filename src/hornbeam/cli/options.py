"""Arguments and options that several subcommands share."""

from pathlib import Path
from typing import Annotated

import typer

ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model file, from `fit -o` or from `save`.")
]
TablePath = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="CSV or TSV (also gzipped), Parquet or xlsx; - is standard input.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, for scripts.")]
