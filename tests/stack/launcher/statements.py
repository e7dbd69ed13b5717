"""The input and output of `stack spark` and `stack trino`, which are those of driver/HiveDriver.java."""

import sys
from collections.abc import Callable, Iterator, Sequence

Row = Sequence[str | None]
ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


class QueryError(Exception):
    """The engine refused a statement, or failed in it."""


def answer_all(execute: Callable[[str], Sequence[Row]]) -> int:
    status = 0
    for statement in _statements():
        try:
            lines = [*map(_line, execute(statement)), "\\ok"]
        except QueryError as error:
            lines = [f"\\failed {str(error).translate(ESCAPES)}"]
            status = 1
        sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
        sys.stdout.buffer.flush()
    return status


def _statements() -> Iterator[str]:
    pending = ""
    for line in sys.stdin.buffer:
        pending += line.decode()
        if pending.rstrip().endswith(";"):
            yield pending.strip().removesuffix(";")
            pending = ""
    if pending.strip():
        yield pending.strip()


def _line(row: Row) -> str:
    return "\t".join("NULL" if cell is None else cell.translate(ESCAPES) for cell in row)
