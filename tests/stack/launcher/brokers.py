"""The plain Kafka broker, the cluster of three, and the broker with authentication, TLS and ACLs."""

from pathlib import Path

from launcher import certificates, jvm, kerberos
from launcher.instance import Instance
from launcher.process import Process

CLUSTER_ID = "YmVla2VlcC10ZXN0LWtmaw"
CLUSTER = ["kafka1", "kafka2", "kafka3"]
PASSWORDS = {"beekeep": "beekeep-secret", "other": "other-secret"}
SCRAM_MECHANISMS = ["SCRAM-SHA-256", "SCRAM-SHA-512"]


def prepare_plain(instance: Instance, server: Process) -> list[str]:
    return _broker(server, [*jvm.kafka(instance), *jvm.for_moving_data()], _plain_settings(instance), [])


def prepare_member(instance: Instance, server: Process) -> list[str]:
    java = [*jvm.kafka(instance), *jvm.QUICK_START, "-Xmx384m"]
    conf = instance.folder / server.name / "conf"
    port, controller_port = instance.ports[server.name], instance.ports[f"{server.name}_controller"]
    node = CLUSTER.index(server.name) + 1
    instance.configure("kafka-cluster", conf, node=node, port=port, controller_port=controller_port)
    settings = conf / "server.properties"
    settings.write_text(_plain_settings(instance).read_text() + (conf / "cluster.properties").read_text())
    return _broker(server, java, settings, [])


def prepare_secure(instance: Instance, server: Process) -> list[str]:
    java = [*jvm.kafka(instance), *jvm.QUICK_START, "-Xmx384m", kerberos.java_option(instance)]
    conf = instance.folder / server.name / "conf"
    key = f'keyTab="{kerberos.keytab(instance, "kafka")}" principal="{kerberos.principal("kafka")}"'
    instance.configure(
        "secure-kafka",
        conf,
        certificates=certificates.folder(instance),
        store_password=certificates.STORE_PASSWORD,
        kerberos_login=f"com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true {key};",
        plain_users=" ".join(f'user_{user}="{password}"' for user, password in PASSWORDS.items()),
    )
    settings = conf / "server.properties"
    settings.write_text(_plain_settings(instance).read_text() + (conf / "security.properties").read_text())
    scram_users = [
        f"--add-scram={mechanism}=[name={user},password={password}]"
        for mechanism in SCRAM_MECHANISMS
        for user, password in PASSWORDS.items()
    ]
    return _broker(server, java, settings, scram_users)


def _plain_settings(instance: Instance) -> Path:
    return instance.folder / "kafka" / "conf" / "server.properties"


def _broker(server: Process, java: list[str], settings: Path, format_options: list[str]) -> list[str]:
    if not (server.folder / server.name / "data" / "meta.properties").exists():
        tool = [*java, *jvm.QUICK_START, "kafka.tools.StorageTool", "format", "--cluster-id", CLUSTER_ID]
        server.set_up("format its storage", [*tool, "--config", str(settings), *format_options])
    return [*java, "kafka.Kafka", str(settings)]
