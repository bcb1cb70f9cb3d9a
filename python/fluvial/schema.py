"""Delta's data types."""

from __future__ import annotations

import json
import re
from typing import Any, ClassVar, Literal, Self, TypeAlias

import arro3.core

from fluvial import _native
from fluvial._capsules import SchemaCapsule, SchemaExportable
from fluvial.exceptions import DeltaError, SchemaMismatchError

__all__ = [
    "ArrayType",
    "DataType",
    "Field",
    "MapType",
    "PrimitiveType",
    "Schema",
    "StructType",
    "VariantType",
]

_DECIMAL = re.compile(r"decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)")


def _text_of(tree: object) -> str:
    return json.dumps(tree, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def _as_field(tree: object) -> str:
    return _text_of({"name": "", "type": tree, "nullable": True, "metadata": {}})


def _tree_of_arrow(field: SchemaExportable) -> Any:
    if not hasattr(field, "__arrow_c_schema__"):
        raise TypeError(f"a {type(field).__name__} is no Arrow schema, field or type. Give one.")
    return json.loads(_native.field_from_arrow(field.__arrow_c_schema__()))


class _Described:
    """What all parts of a schema share: their JSON says all about them."""

    __slots__ = ()

    def _tree(self) -> Any:
        raise NotImplementedError

    def to_json(self) -> str:
        """As the Delta log writes it."""
        return _text_of(self._tree())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Described) and self._tree() == other._tree()

    def __hash__(self) -> int:
        return hash(json.dumps(self._tree(), sort_keys=True))


class _Type(_Described):
    __slots__ = ()

    @classmethod
    def _of_tree(cls, tree: object, error: type[Exception]) -> Self:
        found: object = _type_of_tree(tree)
        if cls is Schema and isinstance(found, StructType):
            found = Schema(found.fields)
        if not isinstance(found, cls):
            raise error(f"{found!r} is no {cls.__name__}. Use {type(found).__name__} for it.")
        return found

    @classmethod
    def from_json(cls, type_json: str) -> Self:
        """Reads what `to_json` gives."""
        return cls._of_tree(json.loads(type_json), ValueError)

    @classmethod
    def from_arrow(cls, data_type: SchemaExportable) -> Self:
        """The Delta type that holds every value of an Arrow type."""
        return cls._of_tree(_tree_of_arrow(data_type)["type"], TypeError)

    def to_arrow(self) -> arro3.core.DataType:
        """The Arrow type in which its values are read."""
        return arro3.core.DataType.from_arrow(self)

    def __arrow_c_schema__(self) -> object:
        return _native.field_to_arrow(_as_field(self._tree()), False)


class PrimitiveType(_Type):
    """A type without parts.

    Its name is one of string, long, integer, short, byte, float, double, boolean, binary, date,
    timestamp, timestamp_ntz, void and decimal(precision,scale).
    """

    __slots__ = ("type",)

    def __init__(self, data_type: str) -> None:
        self.type: str = _DECIMAL.sub(r"decimal(\1,\2)", data_type)
        try:
            if self.type == "variant":
                raise DeltaError
            self.__arrow_c_schema__()
        except DeltaError:
            raise ValueError(
                f"{data_type!r} is no primitive type of Delta. Give a name such as 'long', "
                "'string' or 'decimal(9,2)', with at most 38 digits."
            ) from None

    def _tree(self) -> Any:
        return self.type

    def __repr__(self) -> str:
        return f'PrimitiveType("{self.type}")'


class VariantType(_Type):
    """Values of any shape, in Parquet's variant encoding."""

    __slots__ = ()
    type: ClassVar[Literal["variant"]] = "variant"

    def __init__(self) -> None:
        pass

    def _tree(self) -> Any:
        return self.type

    def __repr__(self) -> str:
        return "VariantType()"


class ArrayType(_Type):
    """Lists of values of one type."""

    __slots__ = ("contains_null", "element_type")
    type: ClassVar[Literal["array"]] = "array"

    def __init__(self, element_type: DataType | str, contains_null: bool = True) -> None:
        self.element_type: DataType = _type_of(element_type)
        self.contains_null: bool = contains_null

    def _tree(self) -> Any:
        element = self.element_type._tree()
        return {"type": "array", "elementType": element, "containsNull": self.contains_null}

    def __repr__(self) -> str:
        return f"ArrayType({self.element_type!r}, contains_null={self.contains_null})"


class MapType(_Type):
    """Keys of one type, each with a value of another."""

    __slots__ = ("key_type", "value_contains_null", "value_type")
    type: ClassVar[Literal["map"]] = "map"

    def __init__(
        self, key_type: DataType | str, value_type: DataType | str, value_contains_null: bool = True
    ) -> None:
        self.key_type: DataType = _type_of(key_type)
        self.value_type: DataType = _type_of(value_type)
        self.value_contains_null: bool = value_contains_null

    def _tree(self) -> Any:
        return {
            "type": "map",
            "keyType": self.key_type._tree(),
            "valueType": self.value_type._tree(),
            "valueContainsNull": self.value_contains_null,
        }

    def __repr__(self) -> str:
        return (
            f"MapType({self.key_type!r}, {self.value_type!r}, "
            f"value_contains_null={self.value_contains_null})"
        )


class Field(_Described):
    """A column, or a field of a struct. `metadata` may hold anything that JSON can."""

    __slots__ = ("metadata", "name", "nullable", "type")

    def __init__(
        self,
        name: str,
        type: DataType | str,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.name: str = name
        self.type: DataType = _type_of(type)
        self.nullable: bool = nullable
        self.metadata: dict[str, Any] = json.loads(_text_of(metadata)) if metadata else {}

    @staticmethod
    def from_json(field_json: str) -> Field:
        """Reads what `to_json` gives."""
        return _field_of_tree(json.loads(field_json))

    @staticmethod
    def from_arrow(field: SchemaExportable) -> Field:
        """The Delta field that holds every value of an Arrow field."""
        return _field_of_tree(_tree_of_arrow(field))

    def to_arrow(self) -> arro3.core.Field:
        """The Arrow field in which its values are read."""
        return arro3.core.Field.from_arrow(self)

    def __arrow_c_schema__(self) -> object:
        return _native.field_to_arrow(self.to_json(), False)

    def _tree(self) -> Any:
        return {
            "name": self.name,
            "type": self.type._tree(),
            "nullable": self.nullable,
            "metadata": self.metadata,
        }

    def __repr__(self) -> str:
        metadata = f", metadata={self.metadata}" if self.metadata else ""
        return f"Field({self.name}, {self.type!r}, nullable={self.nullable}{metadata})"


class StructType(_Type):
    """Named fields, each of its own type."""

    __slots__ = ("fields",)
    type: ClassVar[Literal["struct"]] = "struct"

    def __init__(self, fields: list[Field]) -> None:
        self.fields: list[Field] = list(fields)
        names: set[str] = set()
        for field in self.fields:
            if not isinstance(field, Field):
                raise TypeError(f"{field!r} is no fluvial.Field. Make one with Field.from_arrow.")
            if field.name.lower() in names:
                raise SchemaMismatchError(
                    f"two fields are named {field.name!r} (letter case does not count). Rename one."
                )
            names.add(field.name.lower())

    def _tree(self) -> Any:
        return {"type": "struct", "fields": [field._tree() for field in self.fields]}

    def __repr__(self) -> str:
        return f"{self.__class__.__name__}({self.fields!r})"


class Schema(StructType):
    """The columns of a table."""

    __slots__ = ()

    @classmethod
    def from_json(cls, schema_json: str) -> Self:
        """Reads what `to_json` gives."""
        return super().from_json(schema_json)

    def json(self) -> dict[str, Any]:
        """What `to_json` gives, as dicts and lists."""
        return dict(json.loads(self.to_json()))

    @property
    def invariants(self) -> list[tuple[str, str]]:
        """The fields that have an invariant, each with its SQL condition."""
        return _invariants_of(self, "")

    def to_arrow(self, as_large_types: bool = False) -> arro3.core.Schema:  # type: ignore[override]
        """The Arrow schema. `as_large_types` gives strings, binaries and lists 64-bit offsets."""
        capsule = _native.field_to_arrow(_as_field(self._tree()), as_large_types)
        return arro3.core.Schema.from_arrow(SchemaCapsule(capsule))


DataType: TypeAlias = PrimitiveType | MapType | StructType | ArrayType | VariantType


def _invariants_of(struct: StructType, prefix: str) -> list[tuple[str, str]]:
    found = []
    for field in struct.fields:
        if stored := field.metadata.get("delta.invariants"):
            found.append((prefix + field.name, json.loads(stored)["expression"]["expression"]))
        if isinstance(field.type, StructType):
            found += _invariants_of(field.type, f"{prefix}{field.name}.")
    return found


def _type_of(given: DataType | str) -> DataType:
    if isinstance(given, str):
        return _type_of_tree(given)
    if not isinstance(given, _Type):
        raise ValueError(
            f"{given!r} is no Delta type. Give a name such as 'long', or an ArrayType."
        )
    return given


def _field_of_tree(tree: Any) -> Field:
    try:
        return Field(
            tree["name"], _type_of_tree(tree["type"]), tree["nullable"], tree.get("metadata")
        )
    except (KeyError, TypeError):
        raise ValueError(f"{tree!r} is no field. It needs a name, a type and nullable.") from None


def _type_of_tree(tree: Any) -> DataType:
    match tree:
        case "variant":
            return VariantType()
        case str():
            return PrimitiveType(tree)
        case {"type": "struct", "fields": [*fields]}:
            return StructType([_field_of_tree(field) for field in fields])
        case {"type": "array", "elementType": element}:
            return ArrayType(_type_of_tree(element), tree.get("containsNull", True))
        case {"type": "map", "keyType": key, "valueType": value}:
            contains_null = tree.get("valueContainsNull", True)
            return MapType(_type_of_tree(key), _type_of_tree(value), contains_null)
        case {"type": "udt", "sqlType": stored}:
            return _type_of_tree(stored)
    raise ValueError(f"{tree!r} is no Delta type. Give the JSON that to_json makes.")
