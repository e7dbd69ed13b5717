"""The standard events in other input formats."""

import csv
import io
import itertools
import json
import struct
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from comparison.shapes import Event

SYNC = bytes(range(16))
RECORDS_A_BLOCK = 500
AVRO_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}


def _csv(events: Iterator[Event], file: BinaryIO) -> None:
    first = next(events)
    with io.TextIOWrapper(file, encoding="utf-8", newline="") as text:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(first)
        writer.writerows(event.values() for event in itertools.chain([first], events))


def _long(number: int) -> bytes:
    zigzag, encoded = number << 1 ^ number >> 63, bytearray()
    while zigzag > 0x7F:
        encoded.append(zigzag & 0x7F | 0x80)
        zigzag >>= 7
    return bytes(encoded) + bytes([zigzag])


def _string(text: str) -> bytes:
    encoded = text.encode()
    return _long(len(encoded)) + encoded


ENCODERS: dict[type, Callable[[Any], bytes]] = {
    bool: struct.Struct("?").pack,
    int: _long,
    float: struct.Struct("<d").pack,
    str: _string,
}


def _avro(events: Iterator[Event], file: BinaryIO) -> None:
    first = next(events)
    fields = [{"name": name, "type": AVRO_TYPES[type(value)]} for name, value in first.items()]
    schema = json.dumps({"type": "record", "name": "Event", "fields": fields})
    file.write(b"Obj\1" + _long(1) + _string("avro.schema") + _string(schema) + _long(0) + SYNC)
    encoders, events = [ENCODERS[type(value)] for value in first.values()], itertools.chain([first], events)
    while block := list(itertools.islice(events, RECORDS_A_BLOCK)):
        pairs = (pair for event in block for pair in zip(encoders, event.values(), strict=True))
        content = b"".join(encode(value) for encode, value in pairs)
        file.write(_long(len(block)) + _long(len(content)) + content + SYNC)


WRITERS = {"csv": _csv, "avro": _avro}
