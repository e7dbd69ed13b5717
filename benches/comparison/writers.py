"""Counts the commits a second that 1 to 32 writers make on the log of one table on HDFS.

Each writer is a process that follows its shard of a topic, and commits as often as it can. All rows go to one Hive
partition. Afterwards the table must hold each record that was sent, and pass `verify`.
"""

import argparse
import json
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from comparison.servers import Servers
from comparison.tools import BenchmarkError, Command, output_of, progress, release_binary

PARTITIONS = 32
RECORDS_A_SECOND = 2000
BURSTS_A_SECOND = 20
START_PATIENCE = 180


@dataclass(frozen=True)
class Rate:
    commits_a_second: float
    idle_share: float


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("writers", nargs="*", type=int, default=[1, 2, 4, 8, 16, 32], help="(default: %(default)s)")
    parser.add_argument("--seconds", type=int, default=15, help="of each count (default: %(default)s)")
    parser.add_argument("--binary", type=Path, help="the beekeep to time (default: build a release)")
    arguments = parser.parse_args()
    servers = Servers()
    try:
        binary = (arguments.binary or release_binary()).resolve(strict=True)
        print("| Writers | Commits a second | Idle | With the metastore | Idle |\n|---|---|---|---|---|")
        for writers in arguments.writers:
            catalogs: list[Command] = [[], ["--metastore", servers.metastore()]]
            rates = [_measure(binary, servers, catalog, writers, arguments.seconds) for catalog in catalogs]
            cells = " | ".join(f"{rate.commits_a_second:.1f} | {rate.idle_share:.0%}" for rate in rates)
            print(f"| {writers} | {cells} |", flush=True)
    except (BenchmarkError, OSError) as error:
        progress(f"benches/writers: {error}")
        return 1
    finally:
        servers.stop_started()
    return 0


def _measure(binary: Path, servers: Servers, catalog: Command, writers: int, seconds: int) -> Rate:
    name = f"writers_{uuid.uuid4().hex[:12]}"
    topic: Command = ["--brokers", servers.brokers(), "--topic", name]
    table: Command = ["--table", name, "--warehouse", f"{servers.hdfs()}/bench", *catalog]
    produce: Command = [binary, "produce", *topic, "--file", "-", "--partitions", str(PARTITIONS), "--json"]
    output_of(produce, _record(0))
    output_of([binary, "load", *topic, *table])
    with tempfile.TemporaryDirectory() as folder, _feeding(produce) as sent, ExitStack() as running:
        logs = [Path(folder) / str(index) for index in range(writers)]
        for index, log in enumerate(logs):
            follow: Command = ["--follow", "--shard", f"{index}/{writers}", "--flush-interval", "10ms"]
            running.enter_context(_writer([binary, "load", *topic, *table, *follow], log))
        rate = _count(logs, seconds)
    output_of([binary, "load", *topic, *table])
    output_of([binary, "verify", *table])
    rows = json.loads(output_of([binary, "status", *table, "--json"]))["tables"][0]["rows"]
    if rows != 1 + sum(sent):
        raise BenchmarkError(f"{writers} writers loaded {rows} rows of {1 + sum(sent)}")
    return rate


def _count(logs: list[Path], seconds: int) -> Rate:
    def commits() -> list[int]:
        return [log.read_text().count("committed to") for log in logs]

    deadline = time.monotonic() + START_PATIENCE
    while not all(commits()):
        if time.monotonic() > deadline:
            raise BenchmarkError(f"a writer has not committed:\n{logs[commits().index(0)].read_text()}")
        time.sleep(0.2)
    before, (idle_before, all_before) = sum(commits()), _processor_time()
    time.sleep(seconds)
    after, (idle_after, all_after) = sum(commits()), _processor_time()
    return Rate((after - before) / seconds, (idle_after - idle_before) / (all_after - all_before))


def _processor_time() -> tuple[int, int]:
    """The idle ticks of all cores, and all their ticks."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


def _record(number: int) -> str:
    return json.dumps({"id": number, "EventDate": "2100-01-01T00:00:00Z"}) + "\n"


@contextmanager
def _writer(command: Command, log: Path) -> Iterator[None]:
    with log.open("w") as stderr, subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def _feeding(produce: Command) -> Iterator[list[int]]:
    """Gives the sizes of the bursts, which have all reached Kafka once the block has ended."""
    bursts: list[int] = []
    is_over = threading.Event()
    command: Command = [*produce, "-X", "sticky.partitioning.linger.ms=0", "-X", "linger.ms=5"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as producer:

        def feed() -> None:
            while not is_over.wait(1 / BURSTS_A_SECOND):
                first, size = 1 + sum(bursts), RECORDS_A_SECOND // BURSTS_A_SECOND
                print(*map(_record, range(first, first + size)), sep="", end="", file=producer.stdin, flush=True)
                bursts.append(size)

        feeder = threading.Thread(target=feed)
        feeder.start()
        try:
            yield bursts
        finally:
            is_over.set()
            feeder.join()
