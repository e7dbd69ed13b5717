"""The readers, and how each is asked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from matrix.stack import Session, addresses
from matrix.values import Type, kind

UTC = "UTC"
# West of Greenwich and with summer time, so that a shift changes dates and meets hours that do not exist.
ELSEWHERE = "America/Los_Angeles"
ZONES = (UTC, ELSEWHERE)


@dataclass(frozen=True)
class Reader:
    name: str
    client: str
    metastore: int
    remedies: Mapping[str, str] = field(compare=False)
    """The settings that avoid its limits."""

    @property
    def flag(self) -> str:
        return f"hive{self.metastore}" if self.client == "hive" else self.client

    def select(self, column: str, type_: Type) -> str:
        # Trino's protocol carries binary values as Base64 already.
        return f"base64({column})" if type_ == "binary" and self.client != "trino" else column

    def literal(self, type_: Type, text: str) -> str:
        if type_ == "boolean":
            return text
        if self.client == "trino":
            text = text.replace("'", "''")
            type_ = {"string": "varchar", "float": "real", "timestamp": "timestamp(9)"}.get(str(type_), type_)
        else:
            text = text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
        return f"'{text}'" if kind(type_) in ("string", "varchar") else f"cast('{text}' as {type_})"


NOT_VECTORIZED = {"hive.vectorized.execution.enabled": "false"}
NOT_PUSHED_DOWN = {"hive.optimize.index.filter": "false"}
HIVE2 = Reader("Hive 2.3", "hive", 2, NOT_PUSHED_DOWN)
HIVE3 = Reader("Hive 3.1", "hive", 3, NOT_PUSHED_DOWN | NOT_VECTORIZED)
HIVE4 = Reader("Hive 4", "hive", 4, NOT_VECTORIZED)
SPARK = Reader("Spark", "spark", 3, {"spark.sql.session.timeZone": "UTC", "spark.sql.ansi.enabled": "false"})
TRINO = Reader("Trino", "trino", 3, {"hive.timestamp-precision": "NANOSECONDS", "hive.parquet.time-zone": "UTC"})
READERS = [HIVE2, HIVE3, HIVE4, SPARK, TRINO]


@dataclass(frozen=True)
class Reading:
    """One way to read all tables."""

    reader: Reader
    zone: str
    remedied: bool
    as_job: bool = False
    """Hive answers a plain query by itself, and anything more in a job, which has another Parquet reader."""

    def __str__(self) -> str:
        manner = ["as a job"] * self.as_job + ["remedied"] * self.remedied
        return ", ".join([self.reader.name, self.zone, *manner])


def readings(reader: Reader, zone: str, session: Session, database: str) -> Iterator[Reading]:
    """Sets the session up for each in turn."""
    session.query(f"use {database}")
    if reader.client == "hive":
        # Before Hive 4, this is off by default, and no filter would reach the statistics in a Parquet file.
        session.query("set hive.optimize.index.filter=true")
    for remedied in (False, True):
        if remedied:
            _remedy(reader, session, database)
        if reader.client == "hive":
            for as_job in (False, True):
                session.query(f"set hive.fetch.task.conversion={'none' if as_job else 'more'}")
                yield Reading(reader, zone, remedied, as_job)
        else:
            yield Reading(reader, zone, remedied)


def _remedy(reader: Reader, session: Session, database: str) -> None:
    if reader.client == "trino":
        settings = {"hive.metastore.uri": f"thrift://{addresses()[f'hms{reader.metastore}']}", **reader.remedies}
        properties = ", ".join(f"\"{name}\" = '{value}'" for name, value in settings.items())
        session.query(f"create catalog remedied using hive with ({properties})")
        session.query(f"use remedied.{database}")
    else:
        for name, value in reader.remedies.items():
            session.query(f"set {name}={value}")
