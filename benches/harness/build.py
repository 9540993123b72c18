"""Builds hotpages, the probe and the peers, and fetches the broker."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from .process import BenchError, Command

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
WORK = TARGET / "bench"


def hotpages() -> Path:
    _build(["cargo", "build", "--release", "--bin", "hotpages"])
    return TARGET / "release/hotpages"


def probe() -> Path:
    _build(["cargo", "build", "--release", "--example", "kafka-probe"])
    return TARGET / "release/examples/kafka-probe"


@cache
def broker_class_path() -> str:
    return _jars(ROOT / "tests/support/kafka/pom.xml")


@cache
def peers_class_path() -> str:
    pom = ROOT / "benches/peers/pom.xml"
    jars = _jars(pom)
    sources = sorted(pom.parent.glob("src/**/*.java"))
    classes = WORK / f"classes-{digest([pom, *sources])}"
    if not classes.exists():
        incoming = _empty(WORK / "incoming")
        # Some of Flink's jars name others that Maven does not ship, hence -path.
        lint = ["-Xlint:all,-path", "-Werror"]
        _build(["javac", *lint, "--release", "17", "-proc:none", "-cp", jars, "-d", incoming, *sources])
        incoming.rename(classes)
    return f"{classes}:{jars}"


def digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def _jars(pom: Path) -> str:
    jars = WORK / f"jars-{digest([pom])}"
    if not jars.exists():
        incoming = _empty(WORK / "incoming")
        _build(
            ["mvn", "-B", "-q", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={incoming}"]
        )
        incoming.rename(jars)
    return f"{jars}/*"


def _empty(directory: Path) -> Path:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    return directory


def _build(command: Command) -> None:
    if shutil.which(command[0]) is None:
        raise BenchError(f"{command[0]} is not on the PATH; the benchmark needs Rust, a JDK 17+ and Maven")
    if subprocess.run(command, cwd=ROOT, check=False).returncode != 0:
        raise BenchError(f"{command[0]} failed; its output is above")
