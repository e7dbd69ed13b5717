"""Where a metastore keeps its tables: in Derby, or on a database server that Hive's own script has set up."""

from launcher import install, mariadb, postgres
from launcher.instance import Instance
from launcher.process import Process

NAME = "metastore"
URL = "javax.jdo.option.ConnectionURL"
DRIVER = "javax.jdo.option.ConnectionDriverName"
USER = "javax.jdo.option.ConnectionUserName"


def prepare(instance: Instance, server: Process, database: str) -> dict[str, str]:
    """The metastore's settings for it."""
    if database == "derby":
        return {
            URL: f"jdbc:derby:{instance.folder / server.name}/derby;create=true",
            # Its tables are made on first use.
            "datanucleus.schema.autoCreateAll": "true",
            "hive.metastore.schema.verification": "false",
        }
    is_made = instance.folder / server.name / "schema-is-made"
    if not is_made.exists():
        server.set_up("run Hive's schema script", _make_schema(instance, database))
        is_made.touch()
    address = f"127.0.0.1:{instance.ports[database]}/{NAME}"
    if database == "mariadb":
        settings = {URL: f"jdbc:mysql://{address}", DRIVER: "com.mysql.cj.jdbc.Driver", USER: mariadb.USER}
    else:
        settings = {URL: f"jdbc:postgresql://{address}", DRIVER: "org.postgresql.Driver", USER: postgres.USER}
    listener = "org.apache.hive.hcatalog.listener.DbNotificationListener"
    return {**settings, "hive.metastore.transactional.event.listeners": listener}


def _make_schema(instance: Instance, database: str) -> list[str]:
    afresh = [f"drop database if exists {NAME}", f"create database {NAME}"]
    if database == "mariadb":
        statements = ";\n".join([*afresh, f"use {NAME}", f"source {install.schema_script('mysql')}"])
        return [*mariadb.client(instance), "--abort-source-on-error", "--named-commands", f"--execute={statements}"]
    commands = [f"--command={statement}" for statement in [*afresh, f"\\connect {NAME}"]]
    options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
    return [*postgres.client(instance, "psql"), *options, *commands, f"--file={install.schema_script('postgres')}"]
