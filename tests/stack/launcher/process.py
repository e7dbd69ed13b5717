"""A server process that outlives the launcher, and is recognised again by later ones."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from launcher.errors import StackError

START_SECONDS = 300
GRACE_SECONDS = 15
POLL_SECONDS = 0.2
LOG_LINES_SHOWN = 25


@dataclass(frozen=True)
class Process:
    name: str
    folder: Path
    ports: list[int]
    stop_signal: signal.Signals = signal.SIGTERM

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.log"

    @property
    def _record(self) -> Path:
        return self.folder / f"{self.name}.pid"

    def pid(self) -> int | None:
        """The id of the process that we started, unless it has ended: the kernel reuses ids."""
        try:
            pid, birth = self._record.read_text().split()
        except (FileNotFoundError, ValueError):
            return None
        return int(pid) if _birth(int(pid)) == birth else None

    def require_free_ports(self) -> None:
        for port in self.ports:
            with socket.socket() as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                try:
                    probe.bind(("127.0.0.1", port))
                except OSError as error:
                    raise StackError(
                        f"{self.name} needs port {port}, which another program holds: "
                        "stop that, or choose other ports with STACK_INSTANCE"
                    ) from error

    def set_up(self, purpose: str, command: list[str]) -> None:
        """Run a command to its end, with its output in the server's log."""
        with self.log.open("ab") as log:
            status = subprocess.call(command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        if status != 0:
            raise self.failure(f"could not {purpose}")

    def start(self, command: list[str]) -> None:
        with self.log.open("ab") as log:
            child = subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        self._record.write_text(f"{child.pid} {_birth(child.pid)}\n")

    def is_listening(self) -> bool:
        """Asks the kernel, since a connection would not tell whose listener it reached."""
        pid = self.pid()
        if pid is None:
            return False
        held = set()
        with suppress(OSError):
            for descriptor in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(OSError):
                    held.add(str(descriptor.readlink()))
        return set(self.ports) <= {port for port, inode in _listeners() if f"socket:[{inode}]" in held}

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if self.pid() is None:
                raise self.failure("exited")
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready after {START_SECONDS} s")
            time.sleep(POLL_SECONDS)

    def failure(self, what: str) -> StackError:
        tail = self.log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
        return StackError("\n".join([f"{self.name} {what}; {self.log} ends:", *tail]))

    def stop(self) -> None:
        self._send(self.stop_signal)
        # A test may have left it suspended.
        self._send(signal.SIGCONT)
        deadline = time.monotonic() + GRACE_SECONDS
        while self.pid() is not None:
            if time.monotonic() > deadline:
                self._send(signal.SIGKILL)
            time.sleep(POLL_SECONDS)
        self._record.unlink(missing_ok=True)

    def _send(self, number: signal.Signals) -> None:
        if (pid := self.pid()) is not None:
            with suppress(ProcessLookupError):
                os.kill(pid, number)


def _birth(pid: int) -> str | None:
    """The boot and clock tick in which a live process started; see proc(5)."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    state, threads, tick = fields[0], fields[17], fields[19]
    # A zombie keeps its sockets until its last thread has gone.
    if state == "Z" and threads == "1":
        return None
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{tick}"


def _listeners() -> list[tuple[int, str]]:
    """The port and inode of each listening IPv4 socket."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    listen_state = "0A"
    return [(int(row[1].partition(":")[2], 16), row[9]) for row in rows if row[3] == listen_state]
