"""Where one set of servers listens and keeps its files."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from string import Template

from launcher.errors import StackError

SOURCES = Path(__file__).resolve().parent.parent

# A name is its server's, up to any underscore.
# No two end in the same two digits, so instances a hundred apart never meet.
BASE_PORTS = {
    "kafka": 19092,
    "kafka_controller": 19093,
    "kafka1": 19071,
    "kafka1_controller": 19074,
    "kafka2": 19072,
    "kafka2_controller": 19075,
    "kafka3": 19073,
    "kafka3_controller": 19076,
    "namenode": 18020,
    "namenode_http": 19870,
    "datanode": 19866,
    "datanode_ipc": 19867,
    "datanode_http": 19864,
    "hms2": 19082,
    "hms3": 19083,
    "hms4": 19084,
    "trino": 18090,
    "registry": 18081,
    "resourcemanager": 18032,
    "resourcemanager_scheduler": 18030,
    "resourcemanager_tracker": 18031,
    "resourcemanager_admin": 18033,
    "resourcemanager_http": 18088,
    "nodemanager": 18041,
    "nodemanager_localizer": 18040,
    "nodemanager_http": 18042,
    "nodemanager_shuffle": 18043,
    "history": 18050,
    "history_admin": 18051,
    "history_http": 18052,
    "s3": 18001,
    "s3_grpc": 18002,
    "s3_master": 18003,
    "s3_master_grpc": 18004,
    "s3_volume": 18005,
    "s3_volume_grpc": 18006,
    "s3_filer": 18007,
    "s3_filer_grpc": 18008,
    "postgres": 18054,
    "postgres-hms": 19079,
    "mariadb": 18056,
    "mariadb-hms": 19078,
    "kdc": 18089,
    "secure-kafka": 19094,
    "secure-kafka_sasl_plaintext": 19095,
    "secure-kafka_ssl": 19096,
    "secure-kafka_mutual_ssl": 19097,
    "secure-kafka_sasl_ssl": 19098,
    "secure-kafka_controller": 19099,
    "secure-nn1": 18021,
    "secure-nn1_http": 18022,
    "secure-nn2": 18023,
    "secure-nn2_http": 18024,
    "secure-datanode": 18025,
    "secure-datanode_ipc": 18026,
    "secure-datanode_http": 18027,
    "secure-hms": 19085,
    "tls-hms": 19086,
    "http-hms": 19087,
    "https-hms": 19080,
}
PORT_STEP = 100
# Higher numbers would approach the ports that Linux hands to clients.
LAST_INSTANCE = 99


@dataclass(frozen=True)
class Instance:
    number: int
    folder: Path

    @staticmethod
    def from_environment() -> "Instance":
        number = os.environ.get("STACK_INSTANCE") or "0"
        if not number.isdecimal() or int(number) > LAST_INSTANCE:
            raise StackError(f"STACK_INSTANCE is {number!r}; use a number from 0 to {LAST_INSTANCE}")
        root = os.environ.get("STACK_RUN") or Path(tempfile.gettempdir(), f"beekeep-servers-{os.getuid()}")
        return Instance(int(number), Path(root).resolve() / f"instance-{int(number)}")

    @property
    def ports(self) -> dict[str, int]:
        return {name: port + self.number * PORT_STEP for name, port in BASE_PORTS.items()}

    def configure(self, templates: str, into: Path, **values: object) -> None:
        """Fill in each file of conf/TEMPLATES with the ports, $folder and VALUES."""
        into.mkdir(parents=True, exist_ok=True)
        ports = {name.replace("-", "_"): port for name, port in self.ports.items()}
        for template in (SOURCES / "conf" / templates).iterdir():
            text = Template(template.read_text()).substitute(ports, folder=self.folder, **values)
            # Another JVM may be reading the file just now.
            draft = into / f".{template.name}.{os.getpid()}"
            draft.write_text(text)
            draft.replace(into / template.name)
