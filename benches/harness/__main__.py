"""Runs the benchmark's sections, saves their results and reports them."""

import argparse
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from . import build, report, sizes
from .process import BenchError
from .results import Latency, Results
from .rig import Rig
from .sections import SECTIONS

CORES = 2


def main() -> int:
    args = parse_args()
    saved = build.WORK / ("quick-results" if args.quick else "results")
    chosen = [name for name in SECTIONS if name in args.sections or not (args.sections or args.publish)]
    failed = measure(chosen, args, saved) if chosen else []
    if chosen:
        print(report.as_text(load(saved, chosen)))
    if failed:
        raise BenchError(f"failed: {' '.join(failed)}")
    if args.publish:
        if missing := [name for name in SECTIONS if not (saved / f"{name}.json").exists()]:
            raise BenchError(f"cannot publish without results for: {' '.join(missing)}")
        report.publish(load(saved, list(SECTIONS)))
    return 0


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="benches/run",
        description=__doc__,
        epilog="sections:\n"
        + "\n".join(f"  {name:15}{section.__doc__}" for name, section in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="what to run (default: everything)")
    parser.add_argument("--binary", type=Path, help="the hotpages to measure (default: a release build)")
    parser.add_argument("--probe", type=Path, help="a built kafka-probe example (default: a release build)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="tiny inputs, only to see that everything runs")
    mode.add_argument(
        "--publish",
        action="store_true",
        help="write the saved results into the docs, after running only the sections named",
    )
    args = parser.parse_args()
    if unknown := [name for name in args.sections if name not in SECTIONS]:
        parser.error(f"no section {unknown[0]}; choose from {', '.join(SECTIONS)}")
    for program in (args.binary, args.probe):
        if program and not (program.is_file() and os.access(program, os.X_OK)):
            parser.error(f"{program} is not an executable file")
    if platform.system() != "Linux":
        parser.error("the benchmark needs Linux, whose /proc it reads")
    return args


def measure(chosen: list[str], args: argparse.Namespace, saved: Path) -> list[str]:
    """Returns the sections that failed. One failure does not cost the others' results."""
    build.WORK.mkdir(parents=True, exist_ok=True)
    binary = args.binary.resolve() if args.binary else build.hotpages()
    probe = args.probe.resolve() if args.probe else build.probe()
    if any(name.startswith("peers") for name in chosen):
        build.peers_class_path()
    # Children inherit this, so every system gets the same two cores on any machine.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])

    failed = []
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=build.WORK)))
        rig = Rig(binary, probe, sizes.QUICK if args.quick else sizes.FULL, scratch, cleanup)
        setup = describe_setup(binary)
        for name in chosen:
            file = saved / f"{name}.json"
            file.unlink(missing_ok=True)
            try:
                run_section(name, rig, setup).save(file)
            except BenchError as error:
                print(f"{name} failed: {error}", file=sys.stderr)
                failed.append(name)
    return failed


def run_section(name: str, rig: Rig, setup: str) -> Results:
    results = Results([setup])
    started = time.monotonic()
    for case, measured in SECTIONS[name](rig):
        if isinstance(measured, Latency):
            results.latency[case] = measured
            figure = f"{measured.percentile(99) * 1000:,.0f} ms at the 99th percentile"
        else:
            results.throughput[case] = measured
            figure = f"{measured.rate:,.0f} events/s"
        print(f"{name} {time.monotonic() - started:4.0f} s  {case}: {figure}", file=sys.stderr)
    return results


def load(saved: Path, sections: list[str]) -> Results:
    results = Results()
    for name in sections:
        if (file := saved / f"{name}.json").exists():
            results.load(file)
    return results


def describe_setup(binary: Path) -> str:
    def first_line(*command: str | Path) -> str:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[0]

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    version = first_line(binary, "--version")
    return (
        f"{datetime.now(UTC):%Y-%m-%d}: {version} (SHA-256 `{build.digest([binary])}`) "
        f"on {len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{memory:.0f} GiB, Linux {platform.release().split('-')[0]}, {first_line('java', '--version')}"
    )


if __name__ == "__main__":
    # Leaves through the `with` blocks, which stop the broker and the peers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
