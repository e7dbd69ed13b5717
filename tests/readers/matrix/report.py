"""The compatibility table, in the Markdown of docs/compatibility.md."""

from collections.abc import Sequence

from matrix.cases import FEATURES
from matrix.checks import Results, Verdict
from matrix.limits import LIMITS
from matrix.readers import Reader


def table(results: Results, readers: Sequence[Reader]) -> str:
    rows = [["", *(reader.name for reader in readers)]]
    rows += [[feature, *(_cell(results.verdicts.get((reader, feature))) for reader in readers)] for feature in FEATURES]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|---" * len(rows[0]) + "|")
    return "\n".join(lines)


def legend() -> str:
    return "\n".join(f"{number}. {limit.summary}" for number, limit in enumerate(LIMITS, 1))


def _cell(verdict: Verdict | None) -> str:
    if verdict is None:
        return "-"
    return "DIFFERS" if verdict.failed else ", ".join(map(str, sorted(verdict.limits))) or "same"
