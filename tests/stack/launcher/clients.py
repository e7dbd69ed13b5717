"""Each product's own client, pointed at an instance."""

import os
import subprocess
import tempfile
from pathlib import Path

from launcher import install, jvm, postgres, servers, statements, trino
from launcher.instance import SOURCES, Instance


def hive(instance: Instance, version: int, *, full_speed: bool) -> int:
    servers.require(instance, f"hms{version}")
    # Local jobs of two drivers would collide in a shared scratch folder.
    with tempfile.TemporaryDirectory(prefix="driver-", dir=instance.folder, ignore_cleanup_errors=True) as scratch:
        conf = Path(scratch, "conf")
        metastore = instance.ports[f"hms{version}"]
        engine = "tez" if version >= 4 else "mr"
        instance.configure("driver", conf, version=version, scratch=scratch, metastore=metastore, engine=engine)
        java = jvm.hive(version, conf, install.hive_driver(version))
        tuning = ["-Xmx6g", "-XX:-UseSerialGC"] if full_speed else ["-Xmx2g", *jvm.QUICK_START]
        return subprocess.call([*java, *tuning, f"-Djava.io.tmpdir={scratch}", "HiveDriver"], cwd=scratch)


def spark(instance: Instance, version: int) -> int:
    servers.require(instance, f"hms{version}")
    python = install.python_with_spark()
    with tempfile.TemporaryDirectory(prefix="spark-", dir=instance.folder, ignore_cleanup_errors=True) as scratch:
        instance.configure(
            "spark",
            Path(scratch),
            scratch=scratch,
            metastore=instance.ports[f"hms{version}"],
            java_options=" ".join([*jvm.LIGHT, *jvm.QUICK_START, jvm.zone_option()]),
            json_serde=next(install.jars("hive2").glob("hive-hcatalog-core-*.jar")),
        )
        environment = {"SPARK_CONF_DIR": scratch, "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": str(python)}
        command = [str(python), "-m", "launcher.spark"]
        return subprocess.call(command, cwd=scratch, env={**os.environ, **environment, "PYTHONPATH": str(SOURCES)})


def trino_shell(instance: Instance, version: int) -> int:
    servers.require(instance, f"hms{version}")
    servers.require(instance, "trino")
    return statements.answer_all(trino.Session(instance, version, jvm.zone()).execute)


def dfs(instance: Instance, arguments: list[str]) -> None:
    servers.require(instance, "namenode")
    _become([*jvm.hadoop(instance), *jvm.QUICK_START, "org.apache.hadoop.fs.FsShell", *arguments])


def streaming(instance: Instance, arguments: list[str]) -> None:
    for server in servers.expand(["hdfs", "yarn"]):
        servers.require(instance, server)
    _become([*jvm.yarn(instance), "org.apache.hadoop.streaming.HadoopStreaming", *arguments])


def kafka(instance: Instance, class_and_arguments: list[str]) -> None:
    _become([*jvm.kafka(instance), *jvm.QUICK_START, *class_and_arguments])


def psql(instance: Instance, arguments: list[str]) -> None:
    servers.require(instance, "postgres")
    _become([*postgres.client(instance, "psql"), "--no-psqlrc", *arguments])


def _become(command: list[str]) -> None:
    os.execvp(command[0], command)
