"""SeaweedFS, as an S3 server with one bucket."""

import http.client
from contextlib import closing, suppress

from launcher import install, readiness
from launcher.instance import Instance
from launcher.process import Process

BUCKET = "beekeep"


def prepare(instance: Instance, _server: Process) -> list[str]:
    folder = instance.folder / "s3"
    instance.configure("s3", folder / "conf")
    (folder / "data").mkdir(exist_ok=True)
    return [str(install.seaweedfs()), "server", f"-options={folder / 'conf' / 'options'}"]


def bucket_takes_writes(instance: Instance) -> bool:
    """Goes through the filer, which needs no signature, and makes the bucket's folder on the first write."""
    probe = f"/buckets/{BUCKET}/.probe"
    with suppress(*readiness.NOT_READY):
        return _filer_accepts(instance, "PUT", probe, b"probe") and _filer_accepts(instance, "DELETE", probe, None)
    return False


def _filer_accepts(instance: Instance, method: str, path: str, body: bytes | None) -> bool:
    with closing(readiness.connect(instance.ports["s3_filer"])) as connection:
        connection.request(method, path, body)
        return connection.getresponse().status < http.client.MULTIPLE_CHOICES
