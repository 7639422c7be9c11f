"""All SQL stands in clew/store."""

import ast
import re

import pytest

from tests.conftest import ROOT

SQL = re.compile(
    r"\b(SELECT|INSERT|DELETE FROM|UPDATE \S+ SET|(CREATE|DROP|ALTER) (TABLE|INDEX)|PRAGMA|WHERE|ORDER BY|JOIN)\b"
)
TAKES_SQL = re.compile(r".*\.(execute(many|script)?)|.*store\.(one|row|defer|connection)")


def traces(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Constant(str(text)) if SQL.search(text):
                yield text
            case ast.alias("sqlite3") | ast.ImportFrom("sqlite3"):
                yield "sqlite3"
            case ast.Attribute() if TAKES_SQL.fullmatch(ast.unparse(node)):
                yield ast.unparse(node)


@pytest.mark.parametrize(
    "source", ["import sqlite3", "from sqlite3 import connect", 'f"SELECT {a} FROM b"', "self._store.one(query)"]
)
def test_each_kind_of_trace_is_seen(source):
    assert list(traces(source))


def test_no_sql_stands_outside_the_store():
    files = {*ROOT.glob("*.py"), *ROOT.glob("clew/**/*.py")} - {*ROOT.glob("clew/store/*.py")}
    assert ROOT / "clew" / "frontier" / "queue.py" in files
    assert {str(file): found for file in files if (found := list(traces(file.read_text("utf-8"))))} == {}
