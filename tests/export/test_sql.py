import re
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
import sqlglot
from sqlglot import exp

from hornbeam.data.encode import encode_cells
from hornbeam.errors import InputError
from hornbeam.export.sql import MAX_NESTING, to_sql
from hornbeam.export.sql_dialects import DIALECTS
from hornbeam.tree.schema import Column, Kind, Schema, Target
from tests.reference.engines import SQL_ENGINES, connect, plain_table, run_sql
from tests.reference.random_models import (
    AMOUNT,
    AWKWARD_TEXT,
    CLASSES,
    COLUMNS,
    balanced_model,
    chain_model,
    probing_cells,
    random_model,
    stump,
    walk,
)


def text_of(node):
    """The string that a parsed literal, or a concatenation of them, stands for."""
    pieces = []
    for part in node.dfs():
        if isinstance(part, exp.HexString):
            pieces.append(bytes.fromhex(part.this).decode())
        elif isinstance(part, exp.National | exp.ByteString | exp.Literal):
            pieces.append(chr(int(part.this)) if part.is_number else part.this)
    return "".join(pieces)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_parses_and_names_the_right_columns(dialect):
    model, _ = random_model(0)
    parsed = sqlglot.parse_one(to_sql(model, dialect), read=dialect)
    assert isinstance(parsed, exp.Case)
    assert {".".join(p.name for p in c.parts) for c in parsed.find_all(exp.Column)} == {
        c.name for c in COLUMNS
    }


@pytest.mark.parametrize("dialect", DIALECTS)
def test_text_parses_back_to_itself(dialect):
    for text in AWKWARD_TEXT:
        assert text_of(sqlglot.parse_one(DIALECTS[dialect].text(text), read=dialect)) == text


@pytest.mark.parametrize("dialect", DIALECTS)
def test_nesting_is_bounded_and_size_is_linear(dialect):
    for model, _ in (balanced_model(11), chain_model(300)):
        sql = to_sql(model, dialect, "leaf")
        levels = np.cumsum([1 if word == "CASE" else -1 for word in re.findall("CASE|END", sql)])
        assert levels.max() <= MAX_NESTING
        assert len(sql) < 100 * model.tree.n_nodes


def test_sqlite_reads_every_double_exactly():
    rng = np.random.default_rng(0)
    any_bits = rng.integers(0x7FF0 << 48, size=1000).view(np.float64)
    decimals = rng.integers(-(10**9), 10**9, 6000) / 10.0 ** rng.integers(19, size=6000)
    numbers = [*any_bits.tolist(), *decimals.tolist(), 0.0, 5e-324, 1.7976931348623157e308]
    rows = ", ".join(f"({DIALECTS['sqlite'].double(number)})" for number in numbers)
    with connect("sqlite") as database:
        assert [value for (value,) in database.execute(f"VALUES {rows}")] == numbers
    assert DIALECTS["sqlite"].double(30.15) == "30.15"


def test_sqlite_takes_a_table_imported_as_text():
    model, cells = random_model(2)
    cells[:, 2:4] = cells[:, :2]  # Short decimals, which SQLite reads exactly.
    table = plain_table(model.schema, cells)
    for column in COLUMNS[:7]:
        table[column.name] = ["" if v is None or v != v else str(v) for v in table[column.name]]
    leaves = run_sql("sqlite", [to_sql(model, "sqlite", "leaf")], table)
    assert leaves == [(walk(model, row)[-1],) for row in cells]


@pytest.mark.parametrize("engine", SQL_ENGINES)
def test_a_column_that_the_table_lacks_is_an_error(engine):
    with pytest.raises(Exception, match="absent"):
        run_sql(engine, [to_sql(stump(Column("absent"), 1.5), engine, "leaf")], {"x": [1.0]})


@pytest.mark.parametrize("engine", SQL_ENGINES)
@pytest.mark.parametrize(
    ("kind", "last", "threshold"),
    [
        (Kind.DATETIME, datetime(1970, 1, 2, 0, 0, 0, 999_600, UTC), 86_400_999_600.5),
        (Kind.DATE, datetime(1970, 1, 2, 23, 59, 59, 999_999, UTC), 1.5),
    ],
)
def test_time_zones_do_not_depend_on_the_session(engine, kind, last, threshold):
    model = stump(Column("at", kind), threshold)
    moments = [(last + timedelta(0, 0, n)).astimezone(timezone(timedelta(hours=9))) for n in (0, 1)]
    assert [walk(model, row)[-1] for row in encode_cells(model.schema, {"at": moments})] == [1, 2]
    with connect(engine) as database:
        if engine != "sqlite":
            database.execute("SET TimeZone = 'America/Lima'")
        for moment, leaf in zip(moments, (1, 2), strict=True):
            typed = f"{'' if engine == 'sqlite' else 'TIMESTAMPTZ'} '{moment.isoformat()}'"
            query = f'SELECT {to_sql(model, engine, "leaf")} FROM (SELECT {typed} AS "at") AS t'
            assert database.execute(query).fetchall() == [(leaf,)]


@pytest.mark.parametrize(
    ("engine", "setting", "declared"),
    [
        ("sqlite", "SELECT 1", "TEXT COLLATE NOCASE"),
        ("sqlite", "SELECT 1", "TEXT COLLATE RTRIM"),
        ("postgres", "CREATE TYPE pg_temp.kind AS ENUM ('a', 'A', 'a ')", "pg_temp.kind"),
        ("postgres", "SET standard_conforming_strings = off", "TEXT"),
    ],
)
def test_text_is_compared_to_the_letter(engine, setting, declared):
    model = stump(Column("x", Kind.CATEGORY, ("a", "b\\", "c")), routes={0: 0, 1: 0, 2: 1})
    with connect(engine) as database:
        database.execute(setting)
        database.execute(f"CREATE TEMPORARY TABLE t (x {declared})")
        database.execute("INSERT INTO t VALUES ('a'), ('A'), ('a ')")
        found = database.execute(f"SELECT {to_sql(model, engine, 'leaf')} FROM t").fetchall()
    assert found == [(1,), (2,), (2,)]


def test_the_probability_is_of_the_second_of_two_classes_or_of_the_one_named():
    model, cells = random_model(0, Target("y", (0, 1), "int64"), max_depth=2)
    assert to_sql(model, output="probability") == to_sql(model, "DuckDB", "probability", "1")
    cells = probing_cells(model, cells)
    found = run_sql(
        "duckdb", [to_sql(model, output="probability")], plain_table(model.schema, cells)
    )
    assert found == [(model.tree.value[walk(model, row)[-1], 1],) for row in cells]


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (CLASSES, {"dialect": "oracle"}, "dialect must be one of duckdb"),
        (CLASSES, {"output": "proba"}, "output must be"),
        (CLASSES, {"output": "probability"}, "label must be one of the classes"),
        (CLASSES, {"output": "probability", "label": "no"}, "not 'no'"),
        (CLASSES, {"label": "sí"}, "no use here"),
        (AMOUNT, {"output": "probability"}, "regression"),
    ],
)
def test_bad_options_are_refused(target, options, message):
    with pytest.raises(InputError, match=message):
        to_sql(random_model(0, target, max_depth=1)[0], **options)


def test_names_that_an_engine_would_confuse_are_refused():
    model = stump(Column("a"), 1.5)
    model = type(model)(Schema((Column("a"), Column("A")), model.schema.target), model.tree)
    with pytest.raises(InputError, match="'a' and 'A'"):
        to_sql(model, "duckdb")
    assert '"a"' in to_sql(model, "postgres", "leaf")
