"""Downloads and compiles what the servers need, once, into a cache that all instances share."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from launcher.errors import StackError
from launcher.instance import SOURCES
from launcher.locks import locked

CACHE = Path(os.environ.get("STACK_CACHE") or Path.home() / ".cache" / "beekeep").resolve()
JAR_SETS = sorted(pom.name.removesuffix(".pom.xml") for pom in (SOURCES / "jars").glob("*.pom.xml"))
OLDEST_JAVA = 17
TRINO_VERSION = "434"
SPARK_VERSION = "4.3.0"
SEAWEEDFS_VERSION = "4.18"
POSTGRES_VERSION = "18"
KERBEROS_VERSION = "1.22"
REMEDIES = {
    "java": f"install a JDK, {OLDEST_JAVA} or later (Debian: default-jdk-headless)",
    "javac": f"install a JDK, {OLDEST_JAVA} or later (Debian: default-jdk-headless)",
    "keytool": f"install a JDK, {OLDEST_JAVA} or later (Debian: default-jdk-headless)",
    "openssl": "install OpenSSL 3 (Debian: openssl)",
    "mvn": "install Maven (Debian: maven)",
    "cc": "install a C compiler (Debian: build-essential)",
    "tar": "install it (Debian: tar)",
    "apt-get": "MariaDB and Prometheus are unpacked from Debian's packages",
    "setpriv": "install it (Debian: util-linux)",
    "micromamba": "install it, for the servers and the Java 8 that come from conda-forge",
}


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise StackError(f"{name} is not on PATH: {REMEDIES[name]}")
    return path


@cache
def java() -> str:
    path = program("java")
    banner = subprocess.run([path, "-version"], capture_output=True, text=True, check=False).stderr
    version = re.search(r'version "(\d+)', banner)
    if version is None or int(version[1]) < OLDEST_JAVA:
        raise StackError(f"{path} is too old: {REMEDIES['java']}")
    return path


def java8() -> str:
    if home := os.environ.get("JAVA8_HOME"):
        return str(Path(home, "bin", "java"))
    return str(_conda("java8", "openjdk=8") / "bin" / "java")


def trino() -> Path:
    """A prefix that holds the server and the Java that it needs."""
    return _conda(f"trino-{TRINO_VERSION}", f"trino-server={TRINO_VERSION}")


def seaweedfs() -> Path:
    return _conda(f"seaweedfs-{SEAWEEDFS_VERSION}", f"seaweedfs={SEAWEEDFS_VERSION}") / "bin" / "weed"


def postgres(parent: Path) -> Path:
    """The folder of its programs."""
    return _conda(f"postgresql-{POSTGRES_VERSION}", f"postgresql={POSTGRES_VERSION}", parent) / "bin"


def kerberos() -> Path:
    """A prefix that holds MIT's servers and clients."""
    return _conda(f"krb5-{KERBEROS_VERSION}", f"krb5={KERBEROS_VERSION}")


def prometheus() -> Path:
    """The folder of the server and promtool. Installing the package would start it as a service."""

    def create(target: Path) -> None:
        _unpack_from_debian(target, ["prometheus"])

    return _cached("prometheus", [], create) / "usr" / "bin"


def mariadb() -> Path:
    """A prefix that holds the server, its client, and the libraries that this machine lacks."""

    def create(target: Path) -> None:
        wanted = ["mariadb-server-core", "mariadb-client-core"]
        command = [program("apt-get"), "install", "--simulate", "--no-install-recommends", *wanted]
        plan = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        _unpack_from_debian(target, sorted({*wanted, *re.findall(r"^Inst (\S+)", plan, re.MULTILINE)}))

    return _cached("mariadb", [], create) / "usr"


def schema_script(dialect: str) -> Path:
    """What Hive 3.1's schematool runs on an empty database."""
    archives = jars("hive3-databases")

    def unpack(target: Path) -> None:
        target.mkdir()
        archive, members = next(archives.glob("*.tar.gz")), ["--wildcards", "*/hive-schema-3.1.0.*"]
        _run("tar", "--extract", "--no-same-owner", "--file", archive, "--directory", target, *members)

    return next(_cached(f"unpacked-{archives.name}", [], unpack).rglob(f"*.{dialect}.sql"))


def python_with_spark() -> Path:
    def create(target: Path) -> None:
        _run(sys.executable, "-m", "venv", target)
        _run(
            str(target / "bin" / "pip"),
            "install",
            "--quiet",
            "--disable-pip-version-check",
            "--no-compile",
            requirement,
        )

    requirement = f"pyspark=={SPARK_VERSION}"
    return _cached(f"spark-{SPARK_VERSION}", [], create) / "bin" / "python"


def registry() -> Path:
    """The server's executable jar."""
    archives = jars("registry")

    def unpack(target: Path) -> None:
        target.mkdir()
        _run("tar", "--extract", "--no-same-owner", "--file", next(archives.glob("*.tar.gz")), "--directory", target)

    return next(_cached(f"unpacked-{archives.name}", [], unpack).glob("*-runner.jar"))


def jars(name: str) -> Path:
    pom = SOURCES / "jars" / f"{name}.pom.xml"

    def download(target: Path) -> None:
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={target}"]
        # Two Mavens at once can corrupt their shared repository.
        with locked(CACHE / "locks" / "maven"):
            _run("mvn", "--batch-mode", "--quiet", "--file", pom, *goal)

    return _cached(name, [pom], download)


def hive_driver(version: int) -> Path:
    return _compiled_against_hive("driver", version)


def token_writer() -> Path:
    return _compiled_against_hive("tokens", 4)


def loopback_library() -> Path:
    source = SOURCES / "bind_loopback.c"
    name = "bind_loopback.so"

    def compile_into(target: Path) -> None:
        target.mkdir()
        _run("cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", target / name, source, "-ldl")

    return _cached("loopback", [source], compile_into) / name


def _compiled_against_hive(folder: str, version: int) -> Path:
    sources = sorted((SOURCES / folder).glob("*.java"))
    libraries = jars(f"hive{version}") / "*"

    def compile_into(target: Path) -> None:
        # Hive's jars name files and annotations that they do not ship, hence the two lints left out.
        lints = ["-Xlint:all,-path,-classfile,-options", "-Werror"]
        _run("javac", "--release", "8", "-proc:none", *lints, "-cp", libraries, "-d", target, *sources)

    return _cached(f"{folder}{version}", sources, compile_into)


def _unpack_from_debian(target: Path, packages: list[str]) -> None:
    target.mkdir(parents=True, exist_ok=True)
    _run("env", f"--chdir={target}", program("apt-get"), "-qq", "download", *packages)
    for package in target.glob("*.deb"):
        _run("dpkg-deb", "--extract", package, target)


def _conda(name: str, package: str, parent: Path = CACHE) -> Path:
    def create(target: Path) -> None:
        _run("micromamba", "create", "--yes", "--quiet", "--prefix", target, "--channel", "conda-forge", package)

    return _cached(name, [], create, parent)


def _cached(name: str, inputs: list[Path], build: Callable[[Path], None], parent: Path = CACHE) -> Path:
    """A folder named after its inputs, so that editing one never changes files under a running server."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()[:8]
    target = parent / (f"{name}-{digest}" if inputs else name)
    complete = target / ".complete"
    with locked(CACHE / "locks" / name):
        if not complete.exists():
            print(f"stack: installing {name} in {target}", file=sys.stderr)
            shutil.rmtree(target, ignore_errors=True)
            build(target)
            complete.touch()
    return target


def _run(name: str, *arguments: str | Path) -> None:
    done = subprocess.run([program(name), *arguments], stdin=subprocess.DEVNULL, stdout=sys.stderr, check=False)
    if done.returncode != 0:
        raise StackError(f"{name} failed with status {done.returncode}; its output is above")
