"""Records unlike the standard events, so that tuning for one schema does not go unnoticed."""

import datetime
import json
import os
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from comparison.tools import PROJECT

Event = dict[str, Any]

EVENT_COLUMNS = (
    "EventId bigint, EventType string, EventDescription string, EventDate timestamp, UserId bigint, "
    "SessionId string, Host string, Path string, Status int, LatencyMs double, Success boolean"
)
EARTHQUAKES = Path(os.environ.get("PUBLIC_DATA") or PROJECT.parent / "shared" / "data") / "usgs-earthquakes.jsonl"
DATES = 3625
SPARSE_TYPES = ["bigint", "string", "double", "boolean"]
SPARSE_COLUMNS = [(f"c{number:03}", SPARSE_TYPES[number % len(SPARSE_TYPES)]) for number in range(299)]
AWKWARD_WORDS = ['"quoted"', "C:\\temp", "two\nlines", "a\tb", "größer", "naïve", "запрос", "日本語", "🐝", "plain"]


@dataclass(frozen=True)
class Shape:
    title: str
    # Makes one line from a standard event; None for the earthquakes, which are read.
    line: Callable[[Event, random.Random], str] | None
    # For DuckDB, which is faster when told; beekeep infers them.
    columns: str | None = EVENT_COLUMNS
    time_field: str | None = None
    time_sql: str = "EventDate"
    has_rejects: bool = False
    # The file's size for each event of the standard workload: 1 GB for 5 million.
    bytes_per_event: int = 200


def is_whole(line: str) -> bool:
    return line.endswith("}")


def _compact(record: Event, *, escape_non_ascii: bool = False) -> str:
    return json.dumps(record, separators=(",", ":"), ensure_ascii=escape_non_ascii)


def _sparse(event: Event, chance: random.Random) -> str:
    values = {"bigint": event["UserId"], "string": event["Path"], "double": event["LatencyMs"], "boolean": True}
    present = sorted(chance.sample(SPARSE_COLUMNS, 15))
    return _compact({"EventDate": event["EventDate"]} | {name: values[kind] for name, kind in present})


def _shuffled_keys(event: Event, chance: random.Random) -> str:
    return _compact(dict(chance.sample(list(event.items()), len(event))))


def _escapes(event: Event, chance: random.Random) -> str:
    text = " ".join(chance.choices(AWKWARD_WORDS, k=12))
    return _compact(event | {"EventDescription": text}, escape_non_ascii=chance.random() < 0.5)


def _large(event: Event, chance: random.Random) -> str:
    words = [*event["EventDescription"].split(), *(chance.randbytes(4).hex() for _ in range(500))]
    return _compact(event | {"EventDescription": " ".join(chance.choices(words, k=20_000))[:100_000]})


def _many_dates(event: Event, chance: random.Random) -> str:
    date = datetime.date(2004, 1, 1) + datetime.timedelta(days=chance.randrange(DATES))
    return _compact(event | {"EventDate": f"{date}T{event['EventDate'].partition('T')[2]}"})


def _sometimes_cut(event: Event, chance: random.Random) -> str:
    line = _compact(event)
    return line[: chance.randrange(1, len(line) - 1)] if chance.random() < 0.05 else line


SHAPES = {
    "earthquakes": Shape(
        "Nested earthquake records",
        None,
        columns=None,
        time_field="properties.time",
        time_sql="epoch_ms(properties.time)",
    ),
    "sparse": Shape("300 sparse columns", _sparse, ", ".join(["EventDate timestamp", *map(" ".join, SPARSE_COLUMNS)])),
    "key-order": Shape("Keys in varying order", _shuffled_keys),
    "escapes": Shape("Escapes and non-ASCII text", _escapes),
    "large": Shape("100 KB records", _large),
    "dates": Shape(f"{DATES:,} dates in random order", _many_dates, bytes_per_event=60),
    "rejects": Shape("5% rejects", _sometimes_cut, has_rejects=True),
}
