"""SeaweedFS, as an S3 server with one bucket."""

import base64
import hmac
import http.client
from contextlib import closing, suppress
from email.utils import formatdate

from launcher import install, readiness
from launcher.instance import Instance
from launcher.process import Process

BUCKET = "beekeep"
ACCESS_KEY = "test"
SECRET_KEY = b"test-secret"


def prepare(instance: Instance, _server: Process) -> list[str]:
    folder = instance.folder / "s3"
    instance.configure("s3", folder / "conf")
    (folder / "data").mkdir(exist_ok=True)
    return [str(install.seaweedfs()), "server", f"-options={folder / 'conf' / 'options'}"]


def bucket_takes_writes(instance: Instance) -> bool:
    """The first write makes the bucket. The server then holds the next back until it is 15 seconds old."""
    with suppress(*readiness.NOT_READY):
        return all(_accepts(instance, "PUT", b"probe") for _ in range(2)) and _accepts(instance, "DELETE", None)
    return False


def _accepts(instance: Instance, method: str, body: bytes | None) -> bool:
    """Signs as S3's version 2 does, which is the shorter."""
    path, date = f"/{BUCKET}/.probe", formatdate(usegmt=True)
    signature = base64.b64encode(hmac.digest(SECRET_KEY, f"{method}\n\n\n{date}\n{path}".encode(), "sha1")).decode()
    with closing(readiness.connect(instance.ports["s3"])) as connection:
        connection.request(method, path, body, {"Date": date, "Authorization": f"AWS {ACCESS_KEY}:{signature}"})
        return connection.getresponse().status < http.client.MULTIPLE_CHOICES
