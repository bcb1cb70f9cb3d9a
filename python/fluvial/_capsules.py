"""Arrow's PyCapsule interface."""

from typing import Any, Protocol


class SchemaExportable(Protocol):
    def __arrow_c_schema__(self) -> object: ...


class ArrayExportable(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


class StreamExportable(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class SchemaCapsule:
    """Offers a capsule to one library, once."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_schema__(self) -> object:
        return self._capsule


class BatchCapsules:
    """Offers the capsules of a batch to one library, once."""

    def __init__(self, capsules: tuple[object, object]) -> None:
        self._capsules = capsules

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._capsules
