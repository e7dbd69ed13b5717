"""An instance's certificate authority and what it has signed, made on first use."""

import shutil
import subprocess
from pathlib import Path

from launcher import install
from launcher.errors import StackError
from launcher.instance import Instance
from launcher.locks import locked

KEY_PASSWORD = "key-secret"
STORE_PASSWORD = "store-secret"
VALID_DAYS = 3650


def folder(instance: Instance) -> Path:
    target = instance.folder / "certificates"
    complete = target / ".complete"
    with locked(instance.folder / "certificates.lock"):
        if not complete.exists():
            shutil.rmtree(target, ignore_errors=True)
            instance.configure("certificates", target)
            _generate(target)
            complete.touch()
    return target


def _generate(target: Path) -> None:
    _issue(target, "ca", "authority", subject="beekeep-test-ca")
    _issue(target, "unrelated-ca", "authority", subject="beekeep-unrelated-ca")
    _issue(target, "server", "server", subject="localhost", issuer="ca")
    _issue(target, "client", "client", subject="beekeep", issuer="ca")
    _run(target, f"openssl pkey -in client.key -aes256 -passout pass:{KEY_PASSWORD} -out client-encrypted.key")
    # Hive reads no PEM.
    _run(
        target,
        f"openssl pkcs12 -export -in server.pem -inkey server.key -passout pass:{STORE_PASSWORD} -out server.p12",
    )
    store = f"-keystore truststore.jks -storetype JKS -storepass {STORE_PASSWORD}"
    _run(target, f"keytool -importcert -noprompt -alias ca -file ca.pem {store}")


def _issue(target: Path, name: str, role: str, *, subject: str, issuer: str | None = None) -> None:
    key = f"-newkey rsa:2048 -noenc -keyout {name}.key"
    content = f"-config openssl.cnf -extensions {role} -subj /CN={subject} -days {VALID_DAYS}"
    signer = f"-CA {issuer}.pem -CAkey {issuer}.key" if issuer else ""
    _run(target, f"openssl req -x509 {key} {content} {signer} -out {name}.pem")


def _run(target: Path, command: str) -> None:
    name, *arguments = command.split()
    done = subprocess.run([install.program(name), *arguments], cwd=target, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise StackError(f"`{command}` failed in {target}:\n{done.stdout}{done.stderr}")
