"""Turns the engine's errors and notices into Python's."""

import importlib
import os
import re
import sys
import traceback
import warnings
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any, TypeVar

from fluvial import exceptions
from fluvial.exceptions import DeltaError, DeltaWarning

_Choice = TypeVar("_Choice")


class DeltaFileNotFoundError(DeltaError, FileNotFoundError):
    """A file of the table is missing."""


class DeltaPermissionError(DeltaError, PermissionError):
    """The storage does not allow it."""


class DeltaStorageError(DeltaError, OSError):
    """The storage is full or failed."""


class DeltaConnectionError(DeltaStorageError, ConnectionError):
    """The store cannot be reached."""


class DeltaMemoryError(DeltaError, MemoryError):
    """The machine ran out of memory or threads."""


# By the numbers of include/fluvial/error.h.
TRANSACTION_ABORTED = 84
_CLASSES: dict[int, type[DeltaError]] = {
    10: exceptions.TableNotFoundError,
    13: exceptions.DeltaProtocolError,
    21: exceptions.SchemaMismatchError,
    **dict.fromkeys((14, 15, *range(30, 40), TRANSACTION_ABORTED), exceptions.CommitFailedError),
    40: exceptions.CommitStateUnknownError,
    60: DeltaFileNotFoundError,
    61: DeltaPermissionError,
    62: DeltaStorageError,
    63: DeltaStorageError,
    64: DeltaMemoryError,
    65: DeltaStorageError,
    66: DeltaPermissionError,
    67: DeltaConnectionError,
}

# The engine words its remedies for the command line.
_REMEDIES = {
    "with --merge-schema": 'with schema_mode="merge"',
    "with --overwrite-schema": 'with mode="overwrite" and schema_mode="overwrite"',
    "those in docs/expressions.md": "those in the project's docs/expressions.md",
    "those in docs/storage.md": "those in the project's docs/storage.md",
    "(--catalog)": "(fluvial.Catalog)",
    "(fluvial sql)": "(Catalog.sql)",
    "(--force)": "(enforce_retention_duration=False)",
    "with fluvial convert": "with convert_to_deltalake",
    "(fluvial optimize --zorder-by)": "(optimize.z_order)",
}
_REMEDY = re.compile("|".join(map(re.escape, _REMEDIES)))


def _for_python(message: str) -> str:
    return _REMEDY.sub(lambda found: _REMEDIES[found[0]], message)


def error_for(code: int, message: str) -> DeltaError:
    """Called by the native module."""
    error = _CLASSES.get(code, DeltaError)(_for_python(message))
    error.code = code
    return error


def end_forked_child(raised: BaseException | None) -> None:
    """Called by the native module, if a source or signal handler forked and the child came back."""
    if isinstance(raised, SystemExit) and isinstance(raised.code, int | None):
        status = raised.code or 0
    else:
        status = 1
        traceback.print_exception(
            raised or DeltaError("a child cannot go on with its parent's work.")
        )
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def warn(message: str, category: type[Warning] = DeltaWarning) -> None:
    """Points at the user's line, however deep in this package it is called."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("fluvial."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def pass_on(notices: Iterable[str]) -> None:
    for notice in notices:
        warn(_for_python(notice))


def refuse_if_given(remedy: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise NotImplementedError(f"Fluvial cannot honour {name}. {remedy}")


def choose(
    name: str, given: object, choices: Mapping[Any, _Choice], error: type[Exception] = DeltaError
) -> _Choice:
    for key, choice in choices.items():
        if key == (given.lower() if isinstance(given, str) else given):
            return choice
    raise error(f"{name} cannot be {given!r}. Choose from: {', '.join(map(repr, choices))}.")


def require_package(name: str, purpose: str) -> None:
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as missing:
        if missing.name != name:
            raise
        raise ImportError(f"{purpose} needs {name}. Install it: pip install {name}") from None
