"""`beekeep archive`, `hadoop archive` and `hdfs dfs -put`, each bringing a local folder of small files to HDFS."""

import os
import random
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from comparison.inputs import Inputs
from comparison.outputs import Output
from comparison.servers import STACK
from comparison.timing import Cost, measure
from comparison.tools import PROJECT, BenchmarkError, Command, output_of, progress

# For the standard number of events.
FILES = 176_603
FILES_A_FOLDER = 1_000
SIZES = range(10_000, 30_001)
# `-put` is timed on this many folders, and its time is scaled up.
SAMPLE_FOLDERS = 2


@dataclass(frozen=True)
class Archiving:
    inputs: Inputs
    files: int

    def beekeep(self) -> tuple[Cost, Output]:
        with self._destination() as to:
            cost = self._timed([self.inputs.binary, "archive", self._source(), "--to", f"{to}/files.har"])
            return cost, self._read_back(to)

    def hadoop(self) -> tuple[Cost, Output]:
        """MapReduce runs in the client's own JVM, with a task on each core: quicker than YARN on one machine."""
        with self._destination() as to:
            tasks = f"-Dmapreduce.local.map.tasks.maximum={len(os.sched_getaffinity(0))}"
            parts = f"-Dhar.partfile.size={256 << 20}"
            arguments = [tasks, parts, "-archiveName", "files.har", "-p", self._source().as_uri(), "-r", "1", to]
            cost = self._timed([*self._hadoop("tools.HadoopArchives"), *arguments])
            return cost, self._read_back(to)

    def put(self) -> tuple[Cost, Output]:
        """The time for one file, which is mostly the JVM's start, counts only once."""
        folders = sorted(self._source().iterdir())[:SAMPLE_FOLDERS]
        sample = [file for folder in folders for file in folder.iterdir()]
        with self._destination() as to:
            put = [*self._hadoop("fs.FsShell"), "-put"]
            start = self._timed([*put, sample[0], f"{to}/one"])
            output_of([STACK, "dfs", "-mkdir", f"{to}/sample"])
            cost = self._timed([*put, *folders, f"{to}/sample"])
            output = _counted(f"{to}/sample", sample)
        seconds = start.seconds + (cost.seconds - start.seconds) * self.files / len(sample)
        return Cost(seconds, cost.peak_bytes), output

    def _timed(self, command: Command) -> Cost:
        output_of(["find", self._source(), "-type", "f", "-exec", "wc", "-l", "{}", "+"])
        return measure([[command]], self.inputs.folder)

    def _read_back(self, to: str) -> Output:
        """Hadoop counts all files and bytes, and reads the last folder."""
        archive, last = f"har://{to.replace('://', '-')}/files.har", max(self._source().iterdir())
        read = output_of([STACK, "dfs", "-Dfs.har.impl.disable.cache=false", "-cat", f"{archive}/{last.name}/*"])
        if read != "".join(file.read_text() for file in sorted(last.iterdir())):
            raise BenchmarkError(f"{archive}/{last.name} differs from {last}")
        return _counted(archive, list(self._source().glob("*/*")))

    @contextmanager
    def _destination(self) -> Iterator[str]:
        folder = f"{self.inputs.servers.hdfs()}/bench/files_{secrets.token_hex(4)}"
        output_of([STACK, "dfs", "-mkdir", "-p", folder])
        try:
            yield folder
        finally:
            output_of([STACK, "dfs", "-rm", "-r", "-skipTrash", folder])

    def _hadoop(self, tool: str) -> list[str | Path]:
        settings = {
            "fs.file.impl": "QuickLocalFileSystem",
            "dfs.replication": 1,
            # A close that overtakes the DataNode's report would sleep for 400 ms, as half do on one machine.
            "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 2,
            "dfs.client.block.write.locateFollowingBlock.retries": 15,
            "hadoop.tmp.dir": self.inputs.folder / "hadoop",
            "mapreduce.jobtracker.staging.root.dir": self.inputs.folder / "hadoop" / "staging",
        }
        java = ["java", "-Xmx2g", "-cp", _class_path(self.inputs.folder), f"org.apache.hadoop.{tool}"]
        return [*java, *(f"-D{name}={value}" for name, value in settings.items())]

    def _source(self) -> Path:
        source = self.inputs.folder / f"files-{self.files}"
        if not source.exists():
            progress(f"generating {source}")
            draft, chance = source.with_suffix(".draft"), random.Random(0)
            shutil.rmtree(draft, ignore_errors=True)
            for number in range(self.files):
                folder = draft / f"{number // FILES_A_FOLDER:04}"
                folder.mkdir(parents=True, exist_ok=True)
                (folder / f"{number:07}.txt").write_text(chance.randbytes(chance.choice(SIZES) // 2).hex())
            draft.rename(source)
        return source


def _counted(uri: str, files: list[Path]) -> Output:
    folders, count, size = map(int, output_of([STACK, "dfs", "-count", uri]).split()[:3])
    if (count, size) != (len(files), sum(file.stat().st_size for file in files)):
        raise BenchmarkError(f"Hadoop finds {count:,} files of {size:,} bytes in {uri}, unlike in the source")
    return Output(count, count, folders, size)


@cache
def _class_path(work: Path) -> str:
    classes = work / "classes"
    libraries = [f"{output_of([STACK, 'jars', name]).strip()}/*" for name in ("yarn", "archives")]
    path = os.pathsep.join([str(classes), *libraries])
    source = PROJECT / "benches" / "engines" / "QuickLocalFileSystem.java"
    output_of(["javac", "-proc:none", "-cp", path, "-d", classes, source])
    # Hadoop's shell does not start without one.
    (classes / "core-site.xml").write_text("<configuration/>")
    return path
