"""Hive's types, and one spelling for each value, whether it came from a record or from a reader."""

import json
import re
import struct
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeAlias


@dataclass(frozen=True)
class Array:
    element: "Type"

    def __str__(self) -> str:
        return f"array<{self.element}>"


@dataclass(frozen=True)
class Map:
    key: str
    value: "Type"

    def __str__(self) -> str:
        return f"map<{self.key},{self.value}>"


class Struct:
    def __init__(self, **fields: "Type") -> None:
        self.fields = fields

    def __str__(self) -> str:
        return f"struct<{','.join(f'{name}:{type_}' for name, type_ in self.fields.items())}>"


Type: TypeAlias = str | Array | Map | Struct
Value: TypeAlias = str | list["Value"] | dict[str, "Value"] | None

NUMBERS = {"tinyint", "smallint", "int", "bigint", "float", "double", "decimal"}
# A whole string, or else a map key without quotes, which is how Hive prints one that is not text.
STRING_OR_BARE_KEY = re.compile(r'"(?:[^"\\]|\\.)*"|(?<=[{,])([\w.-]+)(?=:)')


def kind(type_: Type) -> str:
    """The name without its parameters."""
    return re.split(r"[(<]", str(type_))[0]


def from_cell(type_: Type, cell: str | None) -> Value:
    if cell is None or isinstance(type_, str):
        return canonical(type_, cell)
    text = STRING_OR_BARE_KEY.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], cell)
    return canonical(type_, json.loads(text, parse_float=Decimal, strict=False))


def canonical(type_: Type, value: Any) -> Value:
    if value is None:
        return None
    match type_:
        case Array():
            return [canonical(type_.element, element) for element in value]
        case Map():
            return {_scalar(type_.key, key): canonical(type_.value, entry) for key, entry in value.items()}
        case Struct():
            # Trino gives the fields without their names.
            fields = dict(zip(type_.fields, value, strict=True)) if isinstance(value, list) else value
            return {name: canonical(field, fields.get(name)) for name, field in type_.fields.items()}
        case _:
            return _scalar(type_, value)


def _scalar(type_: str, value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    match kind(type_):
        case "float":
            return repr(struct.unpack("f", struct.pack("f", float(text)))[0])
        case "double":
            return repr(float(text))
        case "decimal":
            return _without_trailing_zeros(format(Decimal(text), "f"))
        case "timestamp":
            return _without_trailing_zeros(text.replace("T", " ").removesuffix("Z"))
        case "char":
            return text.rstrip(" ")
        case _:
            return text


def _without_trailing_zeros(text: str) -> str:
    return text.rstrip("0").removesuffix(".") if "." in text else text


def to_json(value: object) -> str:
    """Like json.dumps, but a Decimal is a number with all its digits."""
    match value:
        case Decimal():
            return format(value, "f")
        case list():
            return f"[{','.join(map(to_json, value))}]"
        case dict():
            return f"{{{','.join(f'{to_json(key)}:{to_json(entry)}' for key, entry in sorted(value.items()))}}}"
        case _:
            return json.dumps(value, ensure_ascii=False)
