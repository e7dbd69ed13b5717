"""Kerberised HDFS: a name service of two NameNodes, and a DataNode."""

import shutil
from functools import partial
from pathlib import Path

from launcher import jvm, kerberos, protection, readiness, site_xml
from launcher.instance import Instance
from launcher.process import Process

URI = "hdfs://secure"
SUPERUSER = "hdfs"
# Each server's name in Hadoop's configuration.
NAMENODE_IDS = {"secure-nn1": "nn1", "secure-nn2": "nn2"}
SHELL = "org.apache.hadoop.fs.FsShell"
ADMIN = "org.apache.hadoop.hdfs.tools.DFSAdmin"
HA_ADMIN = "org.apache.hadoop.hdfs.tools.DFSHAAdmin"


def client_conf(instance: Instance) -> Path:
    return instance.folder / "secure-client" / "hadoop"


def client_conf_without_data_protection(instance: Instance) -> Path:
    return instance.folder / "secure-client" / "hadoop-without-data-protection"


def server_conf(instance: Instance) -> Path:
    return instance.folder / "secure-hdfs" / "conf"


def java(instance: Instance, conf: Path) -> list[str]:
    return [*jvm.hadoop(instance, conf), *jvm.QUICK_START, "-Xmx256m", kerberos.java_option(instance)]


def prepare_namenode(instance: Instance, server: Process) -> list[str]:
    _configure(instance)
    namenode = [*java(instance, server_conf(instance)), "org.apache.hadoop.hdfs.server.namenode.NameNode"]
    storage = instance.folder / "secure-hdfs"
    if not (storage / "nn2").exists():
        (storage / "edits").mkdir(exist_ok=True)
        server.set_up("format its storage", [*namenode, "-Ddfs.ha.namenode.id=nn1", "-format", "-force"])
        # What -bootstrapStandby would fetch, without another JVM.
        shutil.copytree(storage / "nn1", storage / "nn2")
    return [*namenode, f"-Ddfs.ha.namenode.id={NAMENODE_IDS[server.name]}"]


def prepare_datanode(instance: Instance, _server: Process) -> list[str]:
    _configure(instance)
    return [*java(instance, server_conf(instance)), "org.apache.hadoop.hdfs.server.datanode.DataNode"]


def open_for_writes(instance: Instance, namenodes: list[Process]) -> None:
    """Every NameNode starts as a standby, and a new file system belongs to the superuser alone."""
    for each in namenodes:
        each.wait_until(partial(readiness.namenode_has_room, _web_port(instance, each)))
    first = namenodes[0]
    # Standbys stay in safe mode over deleted blocks until one of them, as the active, has read the last edits.
    if not any(readiness.namenode_is_active(_web_port(instance, each)) for each in namenodes):
        _administer(instance, first, "become active", [HA_ADMIN, "-transitionToActive", NAMENODE_IDS[first.name]])
    for each in namenodes:
        each.wait_until(partial(readiness.namenode_takes_writes, _web_port(instance, each)))
    opened = instance.folder / "secure-hdfs" / ".opened"
    if not opened.exists():
        _administer(instance, first, "let everyone write in /", [SHELL, "-chmod", "1777", "/"])
        opened.touch()


def make_public_folders(instance: Instance, for_server: Process, folders: list[str]) -> None:
    mkdir = [SHELL, "-Dfs.permissions.umask-mode=000", "-mkdir", "-p", *folders]
    _administer(instance, for_server, "make its folders in HDFS", mkdir)


def _web_port(instance: Instance, namenode: Process) -> int:
    return instance.ports[f"{namenode.name}_http"]


def _administer(instance: Instance, server: Process, purpose: str, tool: list[str]) -> None:
    with kerberos.logged_in(instance, SUPERUSER) as with_ticket:
        server.set_up(purpose, [*with_ticket, *java(instance, server_conf(instance)), *tool])


def _configure(instance: Instance) -> None:
    levels = protection.offered()
    setting = site_xml.properties({"dfs.data.transfer.protection": levels})
    for conf, data_transfer_protection in {
        client_conf(instance): setting if protection.datanode_uses_sasl() else "",
        client_conf_without_data_protection(instance): "",
    }.items():
        instance.configure(
            "secure-hadoop-client",
            conf,
            realm=kerberos.REALM,
            protection=levels,
            data_transfer_protection=data_transfer_protection,
        )
    instance.configure(
        "secure-hadoop-server",
        server_conf(instance),
        client_conf=client_conf(instance),
        principal=kerberos.principal(SUPERUSER),
        keytab=kerberos.keytab(instance, SUPERUSER),
    )
