"""The publisher's job, from a file, on a backlog and live."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from .. import events, jobs, jvm_peers, native_peers
from ..hotpages import Service, catch_up, replay_job
from ..jobs import CLOSING_VIEW, Job
from ..results import Cases, Sample, Throughput
from ..rig import Rig
from ..turns import take_turns
from .topics import PARTITIONS

LIVE_SPANS = 5
"""The first warms up, and the others are samples."""
MOST_LAG_SECONDS = 2

FEATURES = {
    "none": (),
    "duplicates": ("--dedupe-field=event_id",),
    "channel": ("--where=@channel!=email",),
    "rule": (
        "--fields={desk: [{from: '@page', match: '/(news|sport)/', value: 'desk-$1'}, {value: other}]}",
        "--where=desk!=",
    ),
    "rewrite": (r"--rewrite=^https://(www|amp)\. => https://",),
}
"""Each has to look at every event, and changes no result."""


def from_a_file(rig: Rig) -> Cases:
    """the publisher's job on two cores and on one, beside DuckDB, Flink SQL and the floor"""
    job = Job("publisher", events.publisher, rig.sizes.publisher_events)
    cases = {name: replay_job(rig, job, binary) for name, binary in rig.builds.items()}
    cases["one-core"] = replay_job(rig, job, rig.binary, one_core=True)
    yield from take_turns(cases | native_peers.on_publishers_job(rig, job), rig.sizes.rounds)
    yield "sql", jvm_peers.on_publishers_job(rig, job, None)


def with_features(rig: Rig) -> Cases:
    """what dropping duplicates, @channel, a rule of fields and a rewrite add to the publisher's job"""
    plain, cases = Job("publisher", events.publisher, rig.sizes.publisher_events), {}
    for name, flags in FEATURES.items():
        job = replace(plain, more_flags=flags)
        jobs.require_agreement(name, rig.entries(plain), rig.entries(job))
        cases[name] = replay_job(rig, job, rig.binary)
    # The differences are near the noise.
    yield from take_turns(cases, 24 * rig.sizes.rounds)


def on_a_backlog(rig: Rig) -> Cases:
    """the publisher's job from Kafka to Kafka, beside Flink SQL"""
    job = Job("publisher", events.publisher, rig.sizes.publisher_events)
    views, reference = rig.topic_of(job.input_file(), CLOSING_VIEW, PARTITIONS), rig.entries(job)

    def check(output: Path) -> None:
        jobs.require_agreement("hotpages run", reference, jobs.entries_of_hotpages(output))

    cases = {
        name: partial(catch_up, rig, binary, views, job.events, job.flags, check)
        for name, binary in rig.builds.items()
    }
    yield from take_turns(cases, rig.sizes.rounds)
    yield "sql", jvm_peers.on_publishers_job(rig, job, views)


def live(rig: Rig) -> Cases:
    """the publisher's job on events that arrive in real time"""
    pace, send_log = rig.sizes.live_pace, rig.scratch("sent")
    job = Job("publisher", events.publisher, pace * rig.sizes.live_seconds, rate=pace)
    views, reference, file = rig.empty_input_topic(PARTITIONS), rig.entries(job), job.input_file()

    def disagreement(service: Service) -> str | None:
        output = rig.scratch("rankings")
        rig.topic(f"{service.group}.rankings").read(output)
        return jobs.disagreement(reference, jobs.entries_of_hotpages(output))

    # A baseline reads the same topic at the same time, so both builds meet the same machine.
    with ExitStack() as stack:
        running = {
            name: stack.enter_context(Service(binary, views, rig.unique(name), job.flags))
            for name, binary in rig.builds.items()
        }
        for service in running.values():
            service.wait_for_total("ready", 1)
        with views.pace(file, pace, send_log) as producer:
            producer.finish()
        sent_at = [float(line.split()[2]) for line in send_log.read_text().splitlines()]
        if sent_at[-1] - sent_at[0] > rig.sizes.live_seconds + MOST_LAG_SECONDS:
            raise producer.failure("could not keep the pace")
        span = (sent_at[-1] - sent_at[0]) / LIVE_SPANS
        marks = [sent_at[0] + number * span for number in range(1, LIVE_SPANS + 1)]
        measured = {}
        for name, service in running.items():
            if service.total("records_total") < job.events - MOST_LAG_SECONDS * pace:
                raise service.failure("fell behind")
            used = [service.cpu_at(end) - service.cpu_at(start) for start, end in pairwise(marks)]
            measured[name] = [Sample(round(pace * span), span, cpu, service.peak_bytes) for cpu in used]
        views.produce(rig.file_of([]), CLOSING_VIEW)
        for name, service in running.items():
            service.wait_for(partial(disagreement, service), 30, every=1)
            yield name, Throughput(measured[name])
