"""The public surface of `fluvial` against that of `deltalake`."""

import dataclasses
import enum
import importlib
import inspect
import re
from pathlib import Path

import pytest

PAGE = Path(__file__).resolve().parents[3] / "docs/python-differences.md"
MODULES = ["", ".table", ".schema", ".transaction", ".writer", ".query", ".exceptions"]


def parameters_of(function):
    # The repr, since deltalake wraps some defaults in order to notice that they were left out.
    return [
        (each.name, each.kind.name, repr(each.default))
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls")
    ]


def members_of(cls):
    if issubclass(cls, enum.StrEnum):
        return {member.name: member.value for member in cls}
    if issubclass(cls, enum.Enum) or cls.__name__ == "TableFeatures":
        return {name: "member" for name in dir(cls) if name[0].isupper()}
    if issubclass(cls, Exception):
        return {"bases": [base.__name__ for base in cls.__bases__]}
    found = {"__init__": parameters_of(cls)}
    if cls.__name__ == "Metadata":
        found |= {field.name: "attribute" for field in dataclasses.fields(cls)}
    # An argument is an attribute too, which only some kinds of class show.
    arguments = {name for name, _, _ in found["__init__"]} - set(found)
    for name in dir(cls):
        is_inherited = issubclass(cls, tuple) and hasattr(tuple, name)
        if not name.startswith("_") and not is_inherited and name not in arguments:
            member = getattr(cls, name)
            found[name] = parameters_of(member) if callable(member) else "attribute"
    return found


def surface_of(package):
    """Each function, class and member by its name, and the names that each module offers."""
    surface, exports = {}, set()
    for suffix in MODULES:
        module = importlib.import_module(package + suffix)
        own = [
            name
            for name, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__ and not name.startswith("_")
        ]
        own += ["RemoveAction"] * (suffix == ".transaction")  # Its class is native.
        for name in getattr(module, "__all__", own):
            value = getattr(module, name)
            if inspect.isclass(value):
                surface[name] = "class"
                surface |= {f"{name}.{key}": each for key, each in members_of(value).items()}
            elif inspect.isroutine(value):
                surface[name] = parameters_of(value)
            exports.add((suffix, name))
    return surface, exports


def differences():
    ours, theirs = surface_of("fluvial")[0], surface_of("deltalake")[0]
    names = {name for name in ours | theirs if ours.get(name) != theirs.get(name)}
    return {name for name in names if "." not in name or name.split(".")[0] not in names}


def documented():
    section = PAGE.read_text().partition("## Names and signatures")[2].partition("\n## ")[0]
    rows = [line.split("|")[1] for line in section.splitlines() if line.startswith("| `")]
    return {name for row in rows for name in re.findall(r"`([\w.]+)`", row)}


def test_the_docs_list_just_the_differences_that_there_are():
    assert {"TableMerger.execute", "Schema.to_arrow"} <= set(surface_of("deltalake")[0])
    assert differences() == documented()


def test_names_are_imported_from_the_same_modules():
    missing = surface_of("deltalake")[1] - surface_of("fluvial")[1]
    assert {name for _, name in missing} <= documented()
    assert {(suffix, name) for suffix, name in missing if name in surface_of("fluvial")[0]} == set()


@pytest.mark.parametrize("suffix", MODULES)
def test_what_is_public_has_a_docstring(suffix):
    module = importlib.import_module("fluvial" + suffix)
    values = [getattr(module, name) for name in module.__all__]
    values += [
        member
        for cls in values
        if inspect.isclass(cls) and not issubclass(cls, tuple | str | Exception)
        for name, member in inspect.getmembers(cls, inspect.isroutine)
        if not name.startswith("_")
    ]
    assert [each for each in values if inspect.isroutine(each) and not each.__doc__] == []
