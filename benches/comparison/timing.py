"""Wall time and peak memory of whole processes."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from comparison.tools import Command, failure

# Commands that run at once, each reading the one before.
Pipeline = list[Command]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def measure(steps: list[Pipeline], folder: Path) -> Cost:
    """Run the steps one after another in FOLDER."""
    # An earlier job's unwritten pages would be flushed on this one's time.
    os.sync()
    start = time.perf_counter()
    peak = max(_peak_bytes_of(pipeline, folder) for pipeline in steps)
    return Cost(time.perf_counter() - start, peak)


def _peak_bytes_of(pipeline: Pipeline, folder: Path) -> int:
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        children: list[subprocess.Popen[bytes]] = []
        for command in pipeline:
            upstream = children[-1].stdout if children else None
            stdout = log.fileno() if command is pipeline[-1] else subprocess.PIPE
            stdin = upstream or subprocess.DEVNULL
            children.append(subprocess.Popen(command, cwd=folder, stdin=stdin, stdout=stdout, stderr=log))
            if upstream:
                upstream.close()
        peak_kibibytes = 0
        for child in children:
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            peak_kibibytes += usage.ru_maxrss
        # The last to fail is the cause: those before it die of the broken pipe.
        for command, child in reversed(list(zip(pipeline, children, strict=True))):
            if child.returncode != 0:
                log.seek(0)
                raise failure(command, child.returncode, log.read())
        return peak_kibibytes * 1024
