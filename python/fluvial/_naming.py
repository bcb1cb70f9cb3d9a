"""The ways to say which table is meant: a path, or a name in a catalog."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from fluvial import _native

Path: TypeAlias = str | os.PathLike[str]


def path_bytes(path: Path) -> bytes:
    return os.fsencode(os.path.expanduser(path))


def option_texts(storage_options: Mapping[str, object] | None) -> dict[str, str]:
    if storage_options is not None and not isinstance(storage_options, Mapping):
        raise TypeError("storage_options is no dict. Give one such as {'aws_region': 'eu-west-1'}.")
    texts = {}
    for key, value in (storage_options or {}).items():
        if isinstance(value, str | int | float | os.PathLike):
            texts[str(key)] = str(value)
        elif value is not None:
            # Not the value, which may be a secret.
            raise TypeError(f"the storage option {key!r} is a {type(value).__name__}. Give a str.")
    return texts


class Lake(_native.Catalog):
    """The engine's catalog, with what it takes to open it again."""

    def __init__(self, uri: Path, storage_options: Mapping[str, str] | None) -> None:
        options = option_texts(storage_options)
        super().__init__(path_bytes(uri), options)
        text = os.path.expanduser(uri)
        self.uri = text if "://" in text else os.path.join(os.getcwd(), text)
        self.storage_options = options

    def __reduce__(self) -> tuple[Any, ...]:
        return Lake, (self.uri, self.storage_options)


@dataclass(frozen=True)
class Named:
    """Stands for a table of a catalog wherever a path does."""

    lake: Lake = field(repr=False)
    name: str
    location: Path | None = None
    may_be_new: bool = False
    lake_version: int | None = None

    def open(self) -> _native.Table:
        if self.lake_version is not None:
            return self.lake.open_at(self.name, self.lake_version)
        if not self.may_be_new:
            return self.lake.open(self.name)
        location = None if self.location is None else path_bytes(self.location)
        return self.lake.target(self.name, location)


Location: TypeAlias = Path | Named
