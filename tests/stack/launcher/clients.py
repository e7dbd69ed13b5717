"""Each product's own client, pointed at an instance."""

import os
import subprocess
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from launcher import (
    install,
    jvm,
    kerberos,
    mariadb,
    metastores,
    postgres,
    secure_hdfs,
    servers,
    site_xml,
    statements,
    trino,
)
from launcher.instance import SOURCES, Instance

# By default each job clears 100 MB to sort in.
SMALL_JOBS = {"tez.runtime.io.sort.mb": "16", "mapreduce.task.io.sort.mb": "16"}


def hive(instance: Instance, metastore: metastores.Metastore, *, full_speed: bool) -> int:
    servers.require(instance, metastore.name)
    settings = site_xml.properties(metastores.client_settings(instance, metastore) | ({} if full_speed else SMALL_JOBS))
    # Local jobs of two drivers would collide in a shared scratch folder.
    folder = tempfile.TemporaryDirectory(prefix="driver-", dir=instance.folder, ignore_cleanup_errors=True)
    with folder as scratch, _login_for(instance, metastore) as with_ticket:
        conf = Path(scratch, "conf")
        engine = "tez" if metastore.version >= 4 else "mr"
        # Tez wants its staging folder to belong to the Kerberos user, who has no local account.
        file_system = secure_hdfs.URI if metastore.sasl else ""
        instance.configure("driver", conf, scratch=scratch, file_system=file_system, settings=settings, engine=engine)
        java = metastores.java(instance, metastore, conf, install.hive_driver(metastore.version))
        tuning = ["-Xmx6g", "-XX:-UseSerialGC"] if full_speed else ["-Xmx2g", *jvm.QUICK_START]
        return subprocess.call([*with_ticket, *java, *tuning, f"-Djava.io.tmpdir={scratch}", "HiveDriver"], cwd=scratch)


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


def mariadb_shell(instance: Instance, arguments: list[str]) -> None:
    servers.require(instance, "mariadb")
    _become([*mariadb.client(instance), *arguments])


def _login_for(instance: Instance, metastore: metastores.Metastore) -> AbstractContextManager[list[str]]:
    return kerberos.logged_in(instance, kerberos.USUAL_USER) if metastore.sasl else nullcontext([])


def _become(command: list[str]) -> None:
    os.execvp(command[0], command)
