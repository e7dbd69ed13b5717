"""The cases: which jobs each compares, and what beekeep must reach."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from comparison import archiving, compacting, repair, sending
from comparison.jobs import Jobs
from comparison.runner import Result, Runner
from comparison.shapes import EARTHQUAKES, SHAPES

MEBIBYTE = 1 << 20
# beekeep's default --memory.
MEMORY_MEBIBYTES = 512
PRODUCE_MEBIBYTES = 128
STANDARD_EVENTS = 5_000_000
TOPIC_TO_PARQUET = "Kafka to Parquet"
FETCH = "Kafka, fetch and discard"
RELATIONS = {"at most": operator.le, "at least": operator.ge, "under": operator.lt}


class SkippedError(Exception):
    """A case cannot run here."""


@dataclass(frozen=True)
class Target:
    work: str
    quantity: str
    measured: float
    relation: str
    bound: float

    @property
    def is_met(self) -> bool:
        return bool(RELATIONS[self.relation](self.measured, self.bound))


@dataclass(frozen=True)
class Cases:
    runner: Runner
    jobs: Jobs
    # The binary of an earlier release.
    baseline: Path | None

    def release(self) -> Iterator[Target]:
        job, ours = partial(self.jobs.beekeep_topic, binary=self._baseline()), self._topic_to_parquet()
        yield _slower(ours, self.runner.result("baseline", ours.work, job), "the baseline", 1.03)
        yield _memory(ours)

    def release_compact(self) -> Iterator[Target]:
        jobs, ours = self._compacted(self._baseline())
        theirs = self.runner.result_of("baseline", ours.work, partial(jobs.beekeep, self._baseline()))
        yield from (_slower(ours, theirs, "the baseline", 1.1), _memory(ours))

    def kcat(self) -> Iterator[Target]:
        ours = self._topic_to_parquet()
        yield _slower(ours, self.runner.result("kcat", FETCH, self.jobs.fetch), "kcat's fetch", 2.0)
        yield _memory(ours)

    def kcat_duckdb(self) -> Iterator[Target]:
        ours = self._topic_to_parquet()
        yield _faster(ours, self.runner.result("kcat | duckdb", ours.work, self.jobs.kcat_duckdb), 2.2)
        yield _memory(ours)

    def spark(self) -> Iterator[Target]:
        ours = self._topic_to_parquet()
        yield _faster(ours, self.runner.result("Spark", ours.work, self.jobs.spark), 12)

    def hive(self) -> Iterator[Target]:
        ours = self._topic_to_parquet()
        yield _faster(ours, self.runner.result("Hive script (one core)", ours.work, self.jobs.hive_script), 60)

    def json(self) -> Iterator[Target]:
        ours = self.runner.result("beekeep", "Kafka to gzip JSON", partial(self.jobs.beekeep_topic, format="json"))
        peer = self.runner.result("Spark", ours.work, partial(self.jobs.spark, format="json"))
        yield from (_faster(ours, peer, 10), _size(ours, peer))

    def file(self) -> Iterator[Target]:
        ours = self.runner.result("beekeep", "File to Parquet", self.jobs.beekeep_file)
        peer = self.runner.result("DuckDB", ours.work, self.jobs.duckdb_file)
        yield from (_faster(ours, peer, 1.5), _size(ours, peer))

    def avro(self) -> Iterator[Target]:
        yield self._against_json("Avro")[1]

    def csv(self) -> Iterator[Target]:
        ours, target = self._against_json("CSV")
        yield from (target, _faster(ours, self.runner.result("DuckDB", ours.work, self.jobs.duckdb_csv), 1))

    def _against_json(self, name: str) -> tuple[Result, Target]:
        job = partial(self.jobs.beekeep_converted, extension=name.lower())
        ours = self.runner.result("beekeep", f"{name} file to Parquet", job)
        base = self.runner.result("beekeep", "File to Parquet", self.jobs.beekeep_file)
        return ours, Target(ours.work, "rows a second against JSON", base.seconds / ours.seconds, "at least", 1)

    def hdfs(self) -> Iterator[Target]:
        job = partial(self.jobs.beekeep_topic, on_hdfs=True)
        ours = self.runner.result("beekeep", f"{TOPIC_TO_PARQUET} on HDFS", job)
        yield _slower(ours, self._topic_to_parquet(), "the local disk", 1.5)

    def cores(self) -> Iterator[Target]:
        one = self.runner.result("beekeep", "File to Parquet, one core", partial(self.jobs.beekeep_file, cores=1))
        two = self.runner.result("beekeep", "File to Parquet, two cores", partial(self.jobs.beekeep_file, cores=2))
        yield Target(two.work, "speed against one core", one.seconds / two.seconds, "at least", 1.7)

    def idle(self) -> Iterator[Target]:
        ours = self.runner.result("beekeep", "Nothing new in Kafka", self.jobs.beekeep_idle)
        yield Target(ours.work, "seconds", ours.seconds, "under", 1)

    def shape(self, name: str) -> Iterator[Target]:
        if SHAPES[name].line is None and not EARTHQUAKES.exists():
            raise SkippedError(f"{EARTHQUAKES} is absent")
        ours = self.runner.result("beekeep", SHAPES[name].title, partial(self.jobs.beekeep_file, shape=name))
        yield _faster(ours, self.runner.result("DuckDB", ours.work, partial(self.jobs.duckdb_file, shape=name)), 1)
        yield _memory(ours)
        if name == "dates":
            yield Target(ours.work, "files a date", ours.written.files / ours.written.partitions, "at most", 2)

    def tenfold(self) -> Iterator[Target]:
        base = self._topic_to_parquet()
        work = f"{TOPIC_TO_PARQUET}, {self.jobs.events * 10:,} events"
        ours = self.runner.result("beekeep", work, partial(self.jobs.beekeep_topic, scale=10))
        yield from (_slower(ours, base, "a tenth of the events", 11), _memory(ours))

    def repair(self) -> Iterator[Target]:
        costs = repair.costs(self.jobs.inputs.binary, self.runner.folder)
        work, again = f"Register {repair.PARTITIONS:,} partitions", f"Find nothing in {repair.PARTITIONS:,} partitions"
        msck = self.runner.record("MSCK REPAIR", work, [costs.msck])
        ours = self.runner.record("beekeep repair", work, [costs.repair])
        self.runner.record(msck.tool, again, costs.msck_again)
        idle = self.runner.record(ours.tool, again, costs.repair_again)
        yield _faster(ours, msck, 1)
        yield Target(again, "speed against registering them", ours.seconds / idle.seconds, "at least", 5)

    def produce(self) -> Iterator[Target]:
        rows, inputs = self._scaled(sending.ROWS), self.jobs.inputs
        jobs, work = sending.Sending(inputs, inputs.converted_file("csv", rows)), f"Send {rows:,} CSV rows"
        ours = self.runner.result_of("beekeep produce", work, jobs.beekeep)
        yield _faster(ours, self.runner.result_of("kcat -P", work, jobs.kcat), 1)
        self.runner.result_of("kcat -P, idempotent with LZ4", work, partial(jobs.kcat, *sending.AS_BEEKEEP))
        yield _memory(ours, PRODUCE_MEBIBYTES)

    def archive(self) -> Iterator[Target]:
        jobs, ours = self._archived()
        yield _faster(ours, self.runner.result_of("hadoop archive", ours.work, jobs.hadoop), 5)

    def put(self) -> Iterator[Target]:
        jobs, ours = self._archived()
        yield _faster(ours, self.runner.result_of("hdfs dfs -put (from a sample)", ours.work, jobs.put), 25)

    def compact(self) -> Iterator[Target]:
        jobs, ours = self._compacted(self.baseline or self.jobs.inputs.binary)
        yield from (_faster(ours, self.runner.result_of("DuckDB", ours.work, jobs.duckdb), 1), _memory(ours))

    def _baseline(self) -> Path:
        if self.baseline is None:
            raise SkippedError("--baseline names no binary of an earlier release")
        return self.baseline

    def _compacted(self, writer: Path) -> tuple[compacting.Compacting, Result]:
        inputs, loads = self.jobs.inputs, max(2, self._scaled(compacting.LOADS))
        jobs = compacting.Compacting(inputs, self.jobs.events, loads, writer)
        work = f"Merge {jobs.files():,} Parquet files"
        return jobs, self.runner.result_of("beekeep compact", work, partial(jobs.beekeep, inputs.binary))

    def _archived(self) -> tuple[archiving.Archiving, Result]:
        jobs = archiving.Archiving(self.jobs.inputs, self._scaled(archiving.FILES))
        return jobs, self.runner.result_of("beekeep archive", f"{jobs.files:,} small files to HDFS", jobs.beekeep)

    def _scaled(self, count: int) -> int:
        return max(1, count * self.jobs.events // STANDARD_EVENTS)

    def _topic_to_parquet(self) -> Result:
        return self.runner.result("beekeep", TOPIC_TO_PARQUET, self.jobs.beekeep_topic)


CASES: dict[str, Callable[[Cases], Iterator[Target]]] = {
    "kcat": Cases.kcat,
    "release": Cases.release,
    "release-compact": Cases.release_compact,
    "hdfs": Cases.hdfs,
    "kcat-duckdb": Cases.kcat_duckdb,
    "spark": Cases.spark,
    "hive": Cases.hive,
    "json": Cases.json,
    "file": Cases.file,
    "avro": Cases.avro,
    "csv": Cases.csv,
    "tenfold": Cases.tenfold,
    "cores": Cases.cores,
    "idle": Cases.idle,
    "repair": Cases.repair,
    "produce": Cases.produce,
    "archive": Cases.archive,
    "put": Cases.put,
    "compact": Cases.compact,
    **{name: partial(Cases.shape, name=name) for name in SHAPES},
}


def _faster(ours: Result, peer: Result, factor: float) -> Target:
    return Target(ours.work, f"speed against {peer.tool}", peer.seconds / ours.seconds, "at least", factor)


def _slower(ours: Result, base: Result, name: str, factor: float) -> Target:
    return Target(ours.work, f"time against {name}", ours.seconds / base.seconds, "at most", factor)


def _size(ours: Result, peer: Result) -> Target:
    return Target(ours.work, f"file size against {peer.tool}", ours.written.size / peer.written.size, "at most", 1.15)


def _memory(ours: Result, mebibytes: int = MEMORY_MEBIBYTES) -> Target:
    return Target(ours.work, "peak resident MiB", ours.peak_bytes / MEBIBYTE, "at most", mebibytes)
