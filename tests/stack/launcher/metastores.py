"""The Hive metastores, each with a database of its own, and the settings with which a client reaches them."""

import os
from dataclasses import dataclass
from pathlib import Path

from launcher import certificates, install, jvm, kerberos, metastore_databases, protection, secure_hdfs, site_xml
from launcher.instance import Instance
from launcher.process import Process


@dataclass(frozen=True)
class Metastore:
    name: str
    version: int = 4
    sasl: bool = False
    tls: bool = False
    http: bool = False
    database: str = "derby"

    @property
    def is_plain(self) -> bool:
        return not (self.sasl or self.tls or self.http)

    def uri(self, instance: Instance) -> str:
        """Hive writes thrift:// for every transport."""
        host = "localhost" if self.sasl or self.tls else "127.0.0.1"
        return f"thrift://{host}:{instance.ports[self.name]}"

    def warehouse(self, instance: Instance) -> str:
        return f"{secure_hdfs.URI}/warehouse" if self.sasl else f"file://{instance.folder / self.name}/warehouse"

    def client_conf(self, instance: Instance) -> Path:
        return instance.folder / "secure-client" / self.name


# By the argument of `stack hive`.
METASTORES = {
    "4": Metastore("hms4"),
    "3": Metastore("hms3", version=3),
    "2": Metastore("hms2", version=2),
    "mariadb": Metastore("mariadb-hms", version=3, database="mariadb"),
    "postgres": Metastore("postgres-hms", version=3, database="postgres"),
    "secure": Metastore("secure-hms", sasl=True),
    "tls": Metastore("tls-hms", tls=True),
    "http": Metastore("http-hms", http=True),
    "https": Metastore("https-hms", tls=True, http=True),
}
BY_NAME = {metastore.name: metastore for metastore in METASTORES.values()}


def prepare(instance: Instance, server: Process) -> list[str]:
    metastore = BY_NAME[server.name]
    conf = instance.folder / server.name / "conf"
    conf.mkdir(parents=True, exist_ok=True)
    database = metastore_databases.prepare(instance, server, metastore.database)
    settings = site_xml.properties({**database, **_server_settings(instance, metastore)})
    instance.configure("metastore", conf, name=server.name, warehouse=metastore.warehouse(instance), settings=settings)
    if not metastore.is_plain:
        for_clients = site_xml.properties(client_settings(instance, metastore))
        instance.configure("hive-client", metastore.client_conf(instance), settings=for_clients)
    if metastore.sasl and not (conf.parent / "derby").exists():
        secure_hdfs.make_public_folders(instance, server, [metastore.warehouse(instance), "/tmp"])
    heap = "-Xmx1g" if metastore.is_plain else "-Xmx384m"
    command = [*java(instance, metastore, conf), *jvm.QUICK_START, heap, f"-Dderby.system.home={conf.parent}"]
    # Tests that share a metastore can deadlock in Derby, which by default takes 20 seconds to notice. The test of
    # that default sets it again through STACK_METASTORE_SETTINGS.
    command.append("-Dderby.locks.deadlockTimeout=1")
    command += [f"-D{setting}" for setting in os.environ.get("STACK_METASTORE_SETTINGS", "").split()]
    main = ["org.apache.hadoop.hive.metastore.HiveMetaStore", "-p", str(instance.ports[server.name])]
    return ["env", f"LD_PRELOAD={install.loopback_library()}", *command, *main]


def java(instance: Instance, metastore: Metastore, conf: Path, *classes: Path) -> list[str]:
    """Hive's JVM, able to reach the file systems that this metastore's tables may be on."""
    if metastore.sasl:
        path = [conf, secure_hdfs.client_conf(instance), *classes]
        return [*jvm.hive(metastore.version, *path), kerberos.java_option(instance)]
    if metastore.name == "hms4":
        instance.configure("s3a", conf)
        return [
            *jvm.hive(metastore.version, conf, *classes, install.jars("s3a") / "*"),
            "-Daws.disableEc2Metadata=true",
        ]
    if metastore.database != "derby":
        return jvm.hive(metastore.version, conf, *classes, install.jars("hive3-databases") / "*")
    if metastore.http:
        return jvm.hive(metastore.version, conf, *classes, install.jars("hive4-http") / "*")
    return jvm.hive(metastore.version, conf, *classes)


def client_settings(instance: Instance, metastore: Metastore) -> dict[str, str]:
    settings = {
        "hive.metastore.uris": metastore.uri(instance),
        "hive.metastore.warehouse.dir": metastore.warehouse(instance),
    }
    if metastore.sasl:
        settings["hive.metastore.sasl.enabled"] = "true"
        settings["hive.metastore.kerberos.principal"] = f"hive/_HOST@{kerberos.REALM}"
    if metastore.tls:
        settings["hive.metastore.use.SSL"] = "true"
        settings["hive.metastore.truststore.path"] = str(certificates.folder(instance) / "truststore.jks")
        settings["hive.metastore.truststore.password"] = certificates.STORE_PASSWORD
        settings["hive.metastore.truststore.type"] = "JKS"
        settings["hive.metastore.trustmanagerfactory.algorithm"] = "PKIX"
    if metastore.http:
        settings["hive.metastore.client.thrift.transport.mode"] = "http"
    return settings


def _server_settings(instance: Instance, metastore: Metastore) -> dict[str, str]:
    settings = {}
    if metastore.sasl:
        settings["hive.metastore.sasl.enabled"] = "true"
        settings["hive.metastore.kerberos.principal"] = kerberos.principal("hive")
        settings["hive.metastore.kerberos.keytab.file"] = str(kerberos.keytab(instance, "hive"))
        settings["hadoop.rpc.protection"] = protection.offered()
    if metastore.tls:
        settings["metastore.use.SSL"] = "true"
        settings["metastore.keystore.path"] = str(certificates.folder(instance) / "server.p12")
        settings["metastore.keystore.type"] = "PKCS12"
        # Over HTTP, Hive passes the empty default on to Java.
        settings["metastore.keymanagerfactory.algorithm"] = "PKIX"
        settings["metastore.keystore.password"] = certificates.STORE_PASSWORD
    if metastore.http:
        settings["metastore.server.thrift.transport.mode"] = "http"
    return settings
