"""PostgreSQL, which refuses to run as root."""

import os
import pwd
import shutil
import subprocess

from launcher import install
from launcher.instance import Instance
from launcher.process import Process

USER = "postgres"
STAND_IN_FOR_ROOT = "nobody"


def prepare(instance: Instance, server: Process) -> list[str]:
    folder = instance.folder / "postgres"
    instance.configure("postgres", folder / "conf")
    data = folder / "data"
    if not (data / "PG_VERSION").exists():
        data.mkdir(exist_ok=True)
        if os.geteuid() == 0:
            shutil.chown(data, STAND_IN_FOR_ROOT)
        options = [f"--username={USER}", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        server.set_up("format its storage", [*_unprivileged(), _program(instance, "initdb"), *options, str(data)])
    return [*_unprivileged(), _program(instance, "postgres"), f"--config-file={folder / 'conf' / 'postgresql.conf'}"]


def takes_connections(instance: Instance) -> bool:
    return subprocess.call([*client(instance, "pg_isready"), "--quiet"]) == 0


def client(instance: Instance, name: str) -> list[str]:
    """The address goes in the environment, so that arguments may name another user or database."""
    address = ["PGHOST=127.0.0.1", f"PGPORT={instance.ports['postgres']}", f"PGUSER={USER}"]
    return ["env", "--unset=PGHOSTADDR", "--unset=PGSERVICE", *address, _program(instance, name)]


def _program(instance: Instance, name: str) -> str:
    # Not in the cache, since other users cannot enter root's home.
    return str(install.postgres(instance.folder.parent / "programs") / name)


def _unprivileged() -> list[str]:
    if os.geteuid() != 0:
        return []
    user = pwd.getpwnam(STAND_IN_FOR_ROOT)
    return [install.program("setpriv"), f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
