"""What `stack secure-env` tells a client of the secure servers."""

from launcher import brokers, certificates, kerberos, metastores, secure_hdfs
from launcher.instance import Instance


def describe(instance: Instance) -> dict[str, object]:
    ports = instance.ports
    files = certificates.folder(instance)
    return {
        "realm": kerberos.REALM,
        "KRB5_CONFIG": str(kerberos.configuration(instance)),
        "kerberos_bin": str(kerberos.client_programs(instance)),
        "principals": {name: kerberos.principal(name) for name in kerberos.NAMES},
        "keytabs": {name: str(kerberos.keytab(instance, name)) for name in kerberos.NAMES},
        "HADOOP_CONF_DIR": str(secure_hdfs.client_conf(instance)),
        "hadoop_conf_without_data_protection": str(secure_hdfs.client_conf_without_data_protection(instance)),
        "HIVE_CONF_DIR": str(metastores.METASTORES["secure"].client_conf(instance)),
        "metastores": {
            name: {"uri": metastore.uri(instance), "HIVE_CONF_DIR": str(metastore.client_conf(instance))}
            for name, metastore in metastores.BY_NAME.items()
            if not metastore.is_plain
        },
        "hdfs": secure_hdfs.URI,
        "namenodes": {server: f"localhost:{ports[server]}" for server in secure_hdfs.NAMENODE_IDS},
        "tls": {
            "ca": str(files / "ca.pem"),
            "unrelated_ca": str(files / "unrelated-ca.pem"),
            "server_certificate": str(files / "server.pem"),
            "server_key": str(files / "server.key"),
            "client_certificate": str(files / "client.pem"),
            "client_key": str(files / "client.key"),
            "client_encrypted_key": str(files / "client-encrypted.key"),
            "client_key_password": certificates.KEY_PASSWORD,
            "truststore": str(files / "truststore.jks"),
            "truststore_password": certificates.STORE_PASSWORD,
        },
        "kafka": {
            "plaintext": f"127.0.0.1:{ports['secure-kafka']}",
            "sasl_plaintext": f"localhost:{ports['secure-kafka_sasl_plaintext']}",
            "ssl": f"localhost:{ports['secure-kafka_ssl']}",
            "mutual_ssl": f"localhost:{ports['secure-kafka_mutual_ssl']}",
            "sasl_ssl": f"localhost:{ports['secure-kafka_sasl_ssl']}",
            "passwords": brokers.PASSWORDS,
        },
    }
