"""The results as Markdown."""

import os
import platform
import re
from collections.abc import Iterable
from pathlib import Path

from comparison.runner import Result
from comparison.targets import MEBIBYTE, Target


def markdown(events: int, results: Iterable[Result], targets: Iterable[Target], notes: list[str]) -> str:
    measurements = _table(
        ["Work", "Tool", "Seconds", "Runs", "Range", "Peak MiB", "Output MB", "Files", "Rows read back"],
        map(_result_cells, results),
    )
    verdicts = _table(["Work", "Quantity", "Measured", "Target", "Met"], map(_target_cells, targets))
    return "\n\n".join([f"{events:,} events; {_machine()}. Seconds are medians.", measurements, verdicts, *notes])


def _result_cells(result: Result) -> list[str]:
    spread = f"{min(result.times):.2f}-{max(result.times):.2f}" if len(result.times) > 1 else ""
    peak = f"{result.peak_bytes / MEBIBYTE:,.0f}" if result.peak_bytes else ""
    cost = [f"{result.seconds:.2f}", str(len(result.times)), spread, peak]
    output = result.output
    written = [f"{output.size / 1e6:,.1f}", f"{output.files:,}", f"{output.rows:,}"] if output else ["", "", ""]
    return [result.work, result.tool, *cost, *written]


def _target_cells(target: Target) -> list[str]:
    verdict = "yes" if target.is_met else f"**no**, by {abs(target.measured / target.bound - 1):.0%}"
    measured = f"{target.measured:.{2 if target.measured < 100 else 0}f}"
    return [target.work, target.quantity, measured, f"{target.relation} {target.bound:g}", verdict]


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, {gibibytes:.0f} GiB"
