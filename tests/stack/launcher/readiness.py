"""Asks servers that listen before they can work whether they are ready."""

import http.client
import json
from contextlib import closing, suppress
from typing import Any

from launcher.instance import Instance

TIMEOUT_SECONDS = 5
NOT_READY = (OSError, http.client.HTTPException, ValueError, LookupError)
NAMESYSTEM = "/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState"


def hdfs_takes_writes(instance: Instance) -> bool:
    return namenode_takes_writes(instance.ports["namenode_http"])


def namenode_is_active(web_port: int) -> bool:
    with suppress(*NOT_READY):
        status = _get(web_port, "/jmx?qry=Hadoop:service=NameNode,name=NameNodeStatus")
        return bool(status["beans"][0]["State"] == "active")
    return False


def namenode_has_room(web_port: int) -> bool:
    with suppress(*NOT_READY):
        return bool(_get(web_port, NAMESYSTEM)["beans"][0]["CapacityRemaining"] > 0)
    return False


def namenode_takes_writes(web_port: int) -> bool:
    """A standby says so too, once it could take over."""
    with suppress(*NOT_READY):
        return namenode_has_room(web_port) and _get(web_port, NAMESYSTEM)["beans"][0]["FSState"] == "Operational"
    return False


def yarn_has_a_node(instance: Instance) -> bool:
    with suppress(*NOT_READY):
        metrics = _get(instance.ports["resourcemanager_http"], "/ws/v1/cluster/metrics")
        return bool(metrics["clusterMetrics"]["activeNodes"] > 0)
    return False


def registry_lists_subjects(instance: Instance) -> bool:
    with suppress(*NOT_READY):
        return isinstance(_get(instance.ports["registry"], "/apis/ccompat/v6/subjects"), list)
    return False


def connect(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)


def _get(port: int, path: str) -> Any:
    with closing(connect(port)) as connection:
        connection.request("GET", path, headers={"Accept": "application/json"})
        return json.load(connection.getresponse())
