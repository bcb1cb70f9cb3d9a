"""Spark and Fluvial give the expressions in expressions.txt the same types, values and errors."""

import math
import re
import struct
from pathlib import Path

import pytest
from expression_results import FAILS, REFUSED, SparkRows, in_fluvial

ROOT = Path(__file__).resolve().parents[2]


def section(name):
    text = Path(__file__).with_name("expressions.txt").read_text(encoding="utf-8")
    lines = text.split(f"\n[{name}]\n")[1].split("\n[")[0].splitlines()
    return [sql for line in lines if line and line[0] != "#" for sql in line.split(" ;; ")]


@pytest.fixture(scope="module")
def rows(session):
    return SparkRows(session)


def same_value(ours, theirs, kind, tolerance):
    if ours == theirs:
        return True
    if kind not in ("float", "double") or not (isinstance(ours, str) and isinstance(theirs, str)):
        return False
    # Java 17 sometimes prints more digits than a number needs. The sign of a zero counts.
    if kind == "float":
        return struct.pack("f", float(ours)) == struct.pack("f", float(theirs))
    return float(ours) != 0 and math.isclose(float(ours), float(theirs), rel_tol=tolerance)


def agree(ours, theirs, tolerance=0):
    pairs = zip(ours.values, theirs.values, strict=True)
    same = all(same_value(a, b, theirs.type, tolerance) for a, b in pairs)
    return same and ours.type == theirs.type


def report(differences):
    return "\n".join(f"{sql}\n  Fluvial: {a}\n  Spark:   {b}" for sql, a, b in differences)


@pytest.mark.parametrize(("name", "tolerance"), [("same", 0), ("close", 1e-15)])
def test_expressions_give_sparks_results_as_typed_and_as_stored(rows, name, tolerance):
    typed = section(name)
    expected = {
        text: result
        for sql, (result, stored) in zip(typed, in_fluvial(typed), strict=True)
        for text in (sql, stored)
    }
    differences = [
        (sql, ours, theirs)
        for (sql, ours), theirs in zip(expected.items(), rows.results(list(expected)), strict=True)
        if FAILS in ours.values or not agree(ours, theirs, tolerance)
    ]
    assert not differences, report(differences)


def one_by_one(rows, name):
    for sql, (ours, _) in zip(section(name), in_fluvial(section(name)), strict=True):
        yield sql, ours, rows.results([sql])[0]


def test_expressions_fail_for_the_rows_that_they_fail_for_in_spark(rows):
    def fail_alike(ours, theirs):
        # Fluvial checks a constant before any row, and Spark only for rows that are not null.
        if ours == REFUSED:
            return theirs.values[:-1] == REFUSED.values[:-1]
        return FAILS in theirs.values and agree(ours, theirs)

    differences = [case for case in one_by_one(rows, "errors") if not fail_alike(*case[1:])]
    assert not differences, report(differences)


def test_where_fluvial_cannot_give_sparks_value_it_gives_no_other(rows):
    def only_refuses(ours, theirs):
        pairs = list(zip(ours.values, theirs.values, strict=True))
        return ours.values != theirs.values and all(a in (b, FAILS) for a, b in pairs)

    differences = [case for case in one_by_one(rows, "refused") if not only_refuses(*case[1:])]
    assert not differences, report(differences)


def test_every_function_in_the_manual_is_compared():
    page = (ROOT / "docs/expressions.md").read_text(encoding="utf-8")
    table = page.partition("| Kind | Functions |")[2].partition("\n\n")[0]
    listed = set(re.findall(r"`(\w+)[`(]", table))
    called = set(re.findall(r"(\w+)\(", " ".join(section("same") + section("close"))))
    assert listed - called == {"current_timestamp", "now", "current_date"}
