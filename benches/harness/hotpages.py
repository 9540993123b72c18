"""Times `hotpages replay` and `hotpages run`."""

import os
import re
import time
from collections.abc import Sequence
from http.client import HTTPConnection, HTTPException

from . import kafka, rankings
from .process import Process
from .results import Sample, Throughput
from .rig import Rig
from .workloads import Workload

ENOUGH_SECONDS = 10
"""A replay that has been timed for this long is not repeated again."""

RECORDS_TOTAL = re.compile(r"^hotpages_records_total\{.*\} (\S+)$", re.MULTILINE)


def replay(
    rig: Rig, workload: Workload, flags: Sequence[str] = (), *, one_core: bool = False, updates: str = "off"
) -> Throughput:
    """Times whole processes: start-up and the firing of all windows at the end are included."""
    pin = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))] if one_core else []
    replay = [*pin, str(rig.binary), "replay", "--output=json", f"--updates={updates}", *flags]
    output = rig.scratch("results")
    # Updates can run to tens of gigabytes, so they are checked on a prefix and then discarded.
    keep_output = updates == "off"
    if not keep_output:
        prefix = workload.prefix(0)
        with Process("hotpages replay", [*replay, rig.input_file(prefix)], stdout=output) as process:
            process.finish()
        reference = rig.reference(prefix)
        rankings.require_agreement("with updates", reference, rankings.of_hotpages(output), reference)

    command = [*replay, str(rig.input_file(workload))]
    samples: list[Sample] = []
    while _wants_more(rig, samples):
        with Process("hotpages replay", command, stdout=output if keep_output else None) as process:
            process.finish()
        if keep_output:
            rankings.require_every_view(output, workload.events)
        output.unlink(missing_ok=True)
        samples.append(Sample(workload.events, process.seconds, process.cpu_seconds, process.peak_bytes))
    return Throughput(samples)


def catch_up(rig: Rig, workload: Workload, *, updates: str = "off") -> Sample:
    """Times a new group on a loaded topic, from its first commit to its last ranking."""
    views, group = rig.input_topic(workload), rig.unique("hotpages")
    (port,) = kafka.free_ports(1)
    with start(rig, views, group, [f"--updates={updates}", "--until-caught-up"], port) as process:
        first_commit: list[tuple[float, int]] = []

        def note_first_commit() -> str | None:
            if committed := _committed_records(port):
                first_commit.append((time.time(), committed))
            return None if committed else "it committed nothing"

        process.wait_for(note_first_commit, every=0.01)
        process.finish()

    output = rig.scratch("rankings")
    rig.topic(f"{group}.rankings").read(output)
    rankings.require_agreement(
        "hotpages run", rig.reference(workload), rankings.of_hotpages(output), workload.window_ends
    )
    started, committed = first_commit[0]
    seconds = rankings.last_sent(output) - started
    output.unlink()
    if seconds <= 0 or committed >= workload.events:
        raise process.failure("read the whole input at once, so it is too short to time")
    # CPU time covers the whole process, so the clock is extended to the whole input at the same rate.
    seconds *= workload.events / (workload.events - committed)
    return Sample(
        workload.events, seconds, process.cpu_seconds, process.peak_bytes, process.cpu_by_thread_name()
    )


def start(rig: Rig, views: kafka.Topic, group: str, flags: Sequence[str], http_port: int = 0) -> Process:
    where = [f"--brokers={views.brokers}", f"--input-topic={views.name}", f"--group={group}"]
    command = [str(rig.binary), "run", *where, f"--http=127.0.0.1:{http_port}", *flags]
    return Process("hotpages run", command, watch_threads=True)


def _wants_more(rig: Rig, samples: list[Sample]) -> bool:
    return len(samples) < rig.sizes.repeats and sum(sample.seconds for sample in samples) < ENOUGH_SECONDS


def _committed_records(port: int) -> int:
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/metrics")
        metrics = connection.getresponse().read().decode()
    except (OSError, HTTPException):
        return 0
    finally:
        connection.close()
    return round(sum(float(count) for count in RECORDS_TOTAL.findall(metrics)))
