"""Each product's own client, pointed at an instance."""

import os
import subprocess
import tempfile
from pathlib import Path

from launcher import install, jvm, servers
from launcher.errors import StackError
from launcher.instance import Instance


def hive(instance: Instance, version: int, *, full_speed: bool) -> int:
    _require(instance, f"hms{version}")
    # Local jobs of two drivers would collide in a shared scratch folder.
    with tempfile.TemporaryDirectory(prefix="driver-", dir=instance.folder, ignore_cleanup_errors=True) as scratch:
        conf = Path(scratch, "conf")
        metastore = instance.ports[f"hms{version}"]
        engine = "tez" if version >= 4 else "mr"
        instance.configure("driver", conf, version=version, scratch=scratch, metastore=metastore, engine=engine)
        java = jvm.hive(version, conf, install.hive_driver(version))
        tuning = ["-Xmx6g", "-XX:-UseSerialGC"] if full_speed else ["-Xmx2g", *jvm.QUICK_START]
        return subprocess.call([*java, *tuning, f"-Djava.io.tmpdir={scratch}", "HiveDriver"], cwd=scratch)


def dfs(instance: Instance, arguments: list[str]) -> None:
    _require(instance, "namenode")
    _become([*jvm.hadoop(instance), *jvm.QUICK_START, "org.apache.hadoop.fs.FsShell", *arguments])


def kafka(instance: Instance, class_and_arguments: list[str]) -> None:
    _become([*jvm.kafka(instance), *jvm.QUICK_START, *class_and_arguments])


def _require(instance: Instance, server: str) -> None:
    if servers.process(instance, server).pid() is None:
        service = "hdfs" if server in servers.GROUPS["hdfs"] else server
        raise StackError(f"{server} is not running: start it with `tests/stack/stack up {service}`")


def _become(command: list[str]) -> None:
    os.execv(command[0], command)
