"""`hornbeam fit`: from a file to a tree."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hornbeam.cli.console import (
    aligned,
    counted,
    print_json,
    print_result,
    progress_bar,
    say,
    telling_of_compiling,
)
from hornbeam.cli.learner import with_learner_options
from hornbeam.cli.options import Json, TablePath, with_file_options
from hornbeam.cli.show import model_facts, model_text
from hornbeam.cli.stopping import catching_first_interrupt
from hornbeam.data.files.options import ReadOptions
from hornbeam.errors import InputError
from hornbeam.grow.settings import Settings
from hornbeam.outputs import check_output, write_file

if TYPE_CHECKING:
    from hornbeam.data.dataset import Dataset
    from hornbeam.data.files.training import TrainingFile
    from hornbeam.model.model import Model

# On a terminal, a larger tree is shown down to the last level that fits in so many lines.
_LINES_ON_A_TERMINAL = 150


@with_learner_options
@with_file_options
def fit(
    path: TablePath,
    *,
    target: Annotated[
        str, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model here.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Write an HTML report here.")
    ] = None,
    task: Annotated[
        Literal["classification", "regression"] | None,
        typer.Option(metavar="TASK", help="classification or regression; guessed by default."),
    ] = None,
    categorical: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMNS", help="Numbers that are only codes: a,b,c or `all`."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Columns to leave out: a,b,c.")
    ] = None,
    use: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMNS", help="Columns to use though they look like identifiers."),
    ] = None,
    weight: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of row weights.")
    ] = None,
    validation: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Prune against these rows instead of cross-validating."),
    ] = None,
    json: Json = False,
    file_options: ReadOptions,
    settings: Settings,
) -> None:
    """Fit a tree to a table, and print it with its score.

    \b
    Examples:
      hornbeam fit customers.csv --target churned -o churn.json
      hornbeam fit houses.xlsx --target price --ignore street,agent --max-depth 4
      hornbeam fit car.data --no-header --target 7 --categorical all --algorithm id3
    """
    if output is not None:
        check_output(output, [path, validation])
    if report is not None:
        check_output(report, [path, validation])
        if output is not None and report.resolve() == output.resolve():
            raise InputError(f"--output and --report both name {report}.")

    from hornbeam.data.files.training import Roles, read_training
    from hornbeam.model.file import write_model

    constrained = list(settings.monotonic_cst or ())
    roles = Roles(
        target, task, weight, categorical or (), ignore or (), [*(use or ()), *constrained]
    )
    with progress_bar() as progress:
        if progress:
            progress("reading", 0.0)
        read = read_training(path, file_options, roles)
    for note in read.notes:
        say(f"Note: {note}")
    if not json:
        print_result(_account(read) + "\n\n")
    held_out = None if validation is None else _read_validation(read, validation, file_options)
    model = replace(_train(read.data, settings, held_out), habits=read.habits)
    if output is not None:
        write_model(model, output, [path, validation])
    if report is not None:
        write_file(report, _report_page(model), [path, validation, output])
    if json:
        print_json(_facts(read) | model_facts(model) | {"output": output, "report": report})
    else:
        print_result(model_text(model, _depth_to_show(model)))
    if output is not None:
        say(f"Saved the model to {output}.")
    if report is not None:
        say(f"Wrote the report to {report}.")


def _read_validation(read: "TrainingFile", path: Path, options: ReadOptions) -> "Dataset":
    from hornbeam.cli.inputs import joined, labelled_blocks, open_for_schema

    schema = read.data.schema
    needed = set(range(len(schema.columns)))
    with open_for_schema(schema, read.habits, needed, path, options) as reader:
        return joined(list(labelled_blocks(reader)))


def _train(data: "Dataset", settings: Settings, validation: "Dataset | None") -> "Model":
    from hornbeam.train import train

    # The first Ctrl-C ends an optimal search, which then keeps its best tree.
    catching = catching_first_interrupt() if settings.search == "optimal" else nullcontext()
    with telling_of_compiling(), progress_bar() as progress, catching:
        return train(data, settings, validation, score=True, progress=progress)


def _report_page(model: "Model") -> str:
    from hornbeam.export.html import to_html
    from hornbeam.train import size_table

    with telling_of_compiling():
        return to_html(replace(model, sizes=size_table(model)))


def _depth_to_show(model: "Model") -> int | None:
    if not sys.stdout.isatty() or model.tree.n_nodes <= _LINES_ON_A_TERMINAL:
        return None
    depth = max(1, int(model.tree.depth[_LINES_ON_A_TERMINAL]) - 1)
    say(f"Showing the top {counted(depth, 'level')}; `hornbeam show` prints a saved tree whole.")
    return depth


def _facts(read: "TrainingFile") -> dict[str, Any]:
    return {
        "rows": read.data.n_rows,
        "rows_without_target": read.n_rows_without_target,
        "weight": read.habits.weight,
        "left_out": read.left_out,
        "notes": read.notes,
    }


def _account(read: "TrainingFile") -> str:
    """What was understood of the file."""
    import numpy as np

    data, target = read.data, read.data.schema.target
    rows = f"{data.n_rows:,} used"
    if read.n_rows_without_target:
        rows += f", {read.n_rows_without_target:,} dropped for having no target"
    if read.habits.weight:
        rows += f", weighted by {read.habits.weight}"
    if target.classes is None:
        task = f"regression of {target.name}, from {data.target.min():g} to {data.target.max():g}"
    else:
        labels = ", ".join(map(str, target.classes[:8])) + ", ..." * (len(target.classes) > 8)
        classes = counted(len(target.classes), "class", "classes")
        task = f"classification of {target.name}, {classes}: {labels}"
        if len(target.classes) > 2 and target.dtype == "int64":
            task += " (if it is a quantity, pass --task regression)"
    columns = []
    for index, column in enumerate(data.schema.columns):
        details = [str(column.kind)]
        if column.kind == "category":
            details.append(counted(len(column.categories), "value"))
        if column.has_missing:
            details.append(f"{np.isnan(data.cells[:, index]).sum():,} missing")
        columns.append([column.name, ", ".join(details)])
    columns += [[name, f"left out: {reason}"] for name, reason in read.left_out.items()]
    listed = "\n".join(f"  {line}" for line in aligned(columns, left=2).splitlines())
    return f"Rows: {rows}\nTask: {task}\nColumns:\n{listed}"
