"""An MIT Kerberos realm: its KDC, its principals and their tickets."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from launcher import install
from launcher.errors import StackError
from launcher.instance import Instance
from launcher.process import Process

REALM = "BEEKEEP.TEST"
USUAL_USER = "beekeep"
LONGEST_TICKETS = {"beekeep": "24h", "other": "24h", "brief": "2m", "blink": "15s"}
SERVICES = ["hdfs", "hive", "kafka"]
NAMES = [*LONGEST_TICKETS, *SERVICES]
CLIENT_PROGRAMS = ["kinit", "klist", "kdestroy", "kvno"]


def principal(name: str) -> str:
    return f"{name}/localhost@{REALM}" if name in SERVICES else f"{name}@{REALM}"


def keytab(instance: Instance, name: str) -> Path:
    return instance.folder / "kdc" / "keytabs" / f"{name}.keytab"


def configuration(instance: Instance) -> Path:
    return instance.folder / "kdc" / "krb5.conf"


def client_programs(instance: Instance) -> Path:
    """Fit for PATH, unlike the package's own folder, which would also bring another openssl."""
    return instance.folder / "kdc" / "bin"


def java_option(instance: Instance) -> str:
    return f"-Djava.security.krb5.conf={configuration(instance)}"


def prepare(instance: Instance, server: Process) -> list[str]:
    folder = instance.folder / "kdc"
    instance.configure("kdc", folder, realm=REALM)
    complete = folder / ".complete"
    if not complete.exists():
        _create_realm(instance, server)
        complete.touch()
    client_programs(instance).mkdir(exist_ok=True)
    for name in CLIENT_PROGRAMS:
        link = client_programs(instance) / name
        link.unlink(missing_ok=True)
        link.symlink_to(install.kerberos() / "bin" / name)
    return [*_server_program(instance, "krb5kdc"), "-n"]


@contextmanager
def logged_in(instance: Instance, name: str) -> Iterator[list[str]]:
    """The start of a command line that runs a program with a ticket of its own."""
    if name not in NAMES:
        raise StackError(f"there is no user {name!r}; choose from {', '.join(NAMES)}")
    with tempfile.TemporaryDirectory(prefix="ticket-", dir=instance.folder) as folder:
        prefix = ["env", f"KRB5_CONFIG={configuration(instance)}", f"KRB5CCNAME=FILE:{folder}/ticket"]
        kinit = [str(client_programs(instance) / "kinit"), "-k", "-t", str(keytab(instance, name)), principal(name)]
        if subprocess.call([*prefix, *kinit], stdin=subprocess.DEVNULL) != 0:
            raise StackError(f"{name} got no ticket: is kdc running?")
        yield prefix


def _create_realm(instance: Instance, server: Process) -> None:
    folder = instance.folder / "kdc"
    for leftover in [*folder.glob("database*"), *folder.glob("keytabs/*")]:
        leftover.unlink()
    (folder / "keytabs").mkdir(exist_ok=True)
    server.set_up("create its database", [*_server_program(instance, "kdb5_util"), "create", "-s", "-P", "master"])
    admin = [*_server_program(instance, "kadmin.local"), "-p", "launcher"]
    for name in NAMES:
        limit = ["-maxlife", LONGEST_TICKETS[name]] if name in LONGEST_TICKETS else []
        server.set_up(f"add {name}", [*admin, "add_principal", "-randkey", *limit, principal(name)])
        server.set_up(f"export {name}", [*admin, "ktadd", "-k", str(keytab(instance, name)), principal(name)])


def _server_program(instance: Instance, name: str) -> list[str]:
    files = [f"KRB5_CONFIG={configuration(instance)}", f"KRB5_KDC_PROFILE={instance.folder / 'kdc' / 'kdc.conf'}"]
    return ["env", *files, str(install.kerberos() / "sbin" / name)]
