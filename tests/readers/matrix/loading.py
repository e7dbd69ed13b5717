"""Takes the records through Kafka into the tables of one metastore."""

import json
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from matrix.cases import TABLES, Column, Table
from matrix.stack import MatrixError, Session, addresses, output_of
from matrix.values import to_json

STORAGE = {
    "parquet": "stored as parquet",
    "json": "row format serde 'org.apache.hive.hcatalog.data.JsonSerDe' stored as textfile",
}


@dataclass(frozen=True)
class Loader:
    binary: Path
    database: str
    metastore: int

    def load_all(self, hive: Session) -> None:
        hive.query(f"create database {self.database}")
        for table in TABLES:
            case = table.case
            columns = ", ".join(["id int", *_definitions(table.columns)])
            flags = ["--partition-by", case.partition_by]
            if case.partition_by.endswith("=date"):
                flags += ["--time-field", case.keys[0].name]
            if case.created_by_hive:
                keys = ", ".join(_definitions(case.keys))
                hive.query(
                    f"create external table {self.database}.{table.name} ({columns}) "
                    f"partitioned by ({keys}) {STORAGE[table.format]}"
                )
            else:
                flags += ["--format", table.format, *([] if case.inferred else ["--columns", columns])]
            self._load(table, table.rows[: case.second_load_at], flags)
            if case.rebuilt is not None:
                self._rebuild(table, case.rebuilt, hive)
            if case.second_load_at is not None:
                self._load(table, table.rows[case.second_load_at :], ["--evolve"])

    def _topic_and_target(self, table: Table) -> tuple[list[str], list[str]]:
        running = addresses()
        metastore = running[f"hms{self.metastore}"]
        return (
            ["--brokers", running["kafka"], "--topic", f"{self.database}-{self.metastore}-{table.name}"],
            ["--table", f"{self.database}.{table.name}", "--metastore", f"thrift://{metastore}"],
        )

    def _rebuild(self, table: Table, partition: str, hive: Session) -> None:
        topic, target = self._topic_and_target(table)
        output_of([self.binary, "repair", "--rebuild", partition, *topic, *target])
        key, _, value = partition.partition("=")
        description = hive.query(f"describe formatted {self.database}.{table.name} partition ({key}='{value}')")
        if "/.beekeep/data/" not in str(description):
            raise MatrixError(f"{partition} of {table.name} was rebuilt, but has not moved")

    def _load(self, table: Table, rows: range, flags: list[str]) -> None:
        topic, target = self._topic_and_target(table)
        with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
            file.write("".join(f"{to_json(table.record(row))}\n" for row in rows).encode())
            file.flush()
            output_of([self.binary, "produce", "--file", file.name, "--partitions", "1", *topic])
        report = json.loads(output_of([self.binary, "load", "--json", *topic, *target, *flags]))["tables"][0]
        if report["rows"] != len(rows):
            rejects = output_of([self.binary, "rejects", *target])
            raise MatrixError(f"{table.name} got {report['rows']} of {len(rows)} rows; the rejects are:\n{rejects}")


def _definitions(columns: Iterable[Column]) -> list[str]:
    return [f"{column.name} {column.type}" for column in columns]
