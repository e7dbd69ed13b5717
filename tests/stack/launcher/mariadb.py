"""MariaDB, from Debian's packages."""

import os
import subprocess

from launcher import install
from launcher.instance import Instance
from launcher.process import Process

USER = "root"


def prepare(instance: Instance, _server: Process) -> list[str]:
    folder = instance.folder / "mariadb"
    instance.configure("mariadb", folder / "conf")
    (folder / "data").mkdir(exist_ok=True)
    options = [f"--defaults-file={folder / 'conf' / 'my.cnf'}", f"--basedir={install.mariadb()}"]
    return [*_program("sbin/mariadbd"), *options, *(["--user=root"] if os.geteuid() == 0 else [])]


def takes_connections(instance: Instance) -> bool:
    return subprocess.run([*client(instance), "--execute=select 1"], capture_output=True, check=False).returncode == 0


def client(instance: Instance) -> list[str]:
    address = ["--host=127.0.0.1", f"--port={instance.ports['mariadb']}", f"--user={USER}"]
    return [*_program("bin/mariadb"), "--no-defaults", *address, "--default-character-set=utf8mb4"]


def _program(path: str) -> list[str]:
    prefix = install.mariadb()
    libraries = os.pathsep.join(map(str, prefix.glob("lib/*-linux-gnu*")))
    return ["env", f"LD_LIBRARY_PATH={libraries}", str(prefix / path)]
