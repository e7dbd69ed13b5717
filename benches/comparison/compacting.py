"""`beekeep compact` and DuckDB, each merging the small Parquet files of a table. Both leave the old files."""

import itertools
import secrets
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from comparison.inputs import Inputs
from comparison.jobs import EVENT_KEY
from comparison.outputs import Expected, Output, check_and_drop_registered, read_back
from comparison.timing import Cost, measure
from comparison.tools import Command, engine, output_of, progress

# For the standard number of events. Each load writes a file for each of 30 dates.
LOADS = 334


@dataclass(frozen=True)
class Compacting:
    inputs: Inputs
    events: int
    loads: int
    # Writes the table, which every later release can open.
    writer: Path

    def files(self) -> int:
        return sum(1 for _ in self._source().glob("*/*.parquet"))

    def beekeep(self, binary: Path) -> tuple[Cost, Output]:
        with tempfile.TemporaryDirectory(prefix="output-", dir=self.inputs.folder) as warehouse:
            table = Path(warehouse) / f"compacted_{secrets.token_hex(4)}"
            shutil.copytree(self._source(), table)
            flags: Command = ["--table", table.name, "--metastore", self.inputs.servers.metastore()]
            output_of([binary, "repair", *flags, "--warehouse", warehouse])
            cost = measure([[[binary, "compact", *flags]]], table)
            check_and_drop_registered({table.name: self.events})
            return cost, read_back(table / ".beekeep" / "data", self._expected())

    def duckdb(self) -> tuple[Cost, Output]:
        with tempfile.TemporaryDirectory(prefix="output-", dir=self.inputs.folder) as warehouse:
            source, table = Path(warehouse) / "source", Path(warehouse) / "table"
            shutil.copytree(self._source(), source)
            cost = measure([[[*engine("duckdb_compact.py"), source, table]]], source)
            return cost, read_back(table, self._expected())

    def _expected(self) -> Expected:
        return Expected("parquet", self.events, EVENT_KEY)

    def _source(self) -> Path:
        source = self.inputs.folder / f"small-files-{self.events}-{self.writer.name}"
        if not source.exists():
            progress(f"generating {source}")
            draft = source.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            load: Command = [self.writer, "load", "--file", "-", "--table", "events", "--location", draft]
            with self.inputs.events_file(self.events).path.open(encoding="utf-8") as lines:
                while some := "".join(itertools.islice(lines, -(-self.events // self.loads))):
                    output_of(load, some)
            draft.rename(source)
        return source
