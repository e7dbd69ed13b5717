"""Hadoop's own clients for the Kerberised servers, each run with a fresh ticket."""

import subprocess
from pathlib import Path

from launcher import install, jvm, kerberos, metastores, readiness, secure_hdfs, servers
from launcher.errors import StackError
from launcher.instance import Instance


def dfs(instance: Instance, user: str, arguments: list[str]) -> int:
    return _hadoop_tool(instance, user, secure_hdfs.client_conf(instance), [secure_hdfs.SHELL, *arguments])


def dfsadmin(instance: Instance, arguments: list[str]) -> int:
    conf = secure_hdfs.client_conf(instance)
    return _hadoop_tool(instance, secure_hdfs.SUPERUSER, conf, [secure_hdfs.ADMIN, *arguments])


def failover(instance: Instance, source: str, target: str) -> int:
    ids = secure_hdfs.NAMENODE_IDS
    if {source, target} != ids.keys():
        raise StackError(f"fail over from one of {' and '.join(ids)} to the other")
    servers.require(instance, target)
    if readiness.namenode_is_active(instance.ports[f"{target}_http"]):
        return 0
    tool = [secure_hdfs.HA_ADMIN, "-failover", ids[source], ids[target]]
    return _hadoop_tool(instance, secure_hdfs.SUPERUSER, secure_hdfs.server_conf(instance), tool)


def token(instance: Instance, user: str, file: Path) -> int:
    _require_a_namenode(instance)
    metastore = metastores.METASTORES["secure"]
    with_metastore = servers.process(instance, metastore.name).pid() is not None
    java = metastores.java(instance, metastore, metastore.client_conf(instance), install.token_writer())
    program = ["WriteTokens", f"file://{file.absolute()}", str(with_metastore)]
    return _call_as(instance, user, [*java, *jvm.QUICK_START, "-Xmx256m", *program])


def _hadoop_tool(instance: Instance, user: str, conf: Path, class_and_arguments: list[str]) -> int:
    _require_a_namenode(instance)
    return _call_as(instance, user, [*secure_hdfs.java(instance, conf), *class_and_arguments])


def _require_a_namenode(instance: Instance) -> None:
    if servers.process(instance, "secure-nn2").pid() is None:
        servers.require(instance, "secure-nn1")


def _call_as(instance: Instance, user: str, command: list[str]) -> int:
    with kerberos.logged_in(instance, user) as with_ticket:
        return subprocess.call([*with_ticket, *command])
