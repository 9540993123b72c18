"""What the sections of one run share: inputs, reference results and the broker, each made on first use."""

import hashlib
import itertools
import os
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from . import build, kafka, rankings
from .process import run
from .sizes import Sizes
from .workloads import Workload


class Rig:
    def __init__(self, binary: Path, probe: Path, sizes: Sizes, scratch: Path, cleanup: ExitStack) -> None:
        self.binary = binary
        self.sizes = sizes
        self._probe = probe
        self._scratch = scratch
        self._cleanup = cleanup
        self._numbers = itertools.count()
        self._topics: dict[Workload, kafka.Topic] = {}
        self._references: dict[Workload, rankings.Rankings] = {}

    def unique(self, name: str) -> str:
        return f"{name}-{next(self._numbers)}"

    def scratch(self, name: str) -> Path:
        """A path that nothing has used."""
        return self._scratch / self.unique(name)

    def input_file(self, workload: Workload) -> Path:
        """Kept between runs, for as long as the generator starts the same way."""
        opening = self.scratch("opening")
        run("hotpages generate", [self.binary, *workload.prefix(0).generate_args()], stdout=opening)
        key = hashlib.sha256(repr(workload).encode() + opening.read_bytes()).hexdigest()[:12]
        file = build.WORK / "inputs" / key
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            incoming = file.with_suffix(".incoming")
            run("hotpages generate", [self.binary, *workload.generate_args()], stdout=incoming)
            incoming.rename(file)
            # Writing it to disk must not compete with a measurement.
            with file.open("rb") as written:
                os.fsync(written.fileno())
        else:
            run("reading the input into the page cache", ["cat", file])
        return file

    def reference(self, workload: Workload) -> rankings.Rankings:
        """What every system must agree with."""
        if workload not in self._references:
            output = self.scratch("reference")
            command = ["replay", str(self.input_file(workload)), "--output=json", "--updates=off"]
            run("hotpages replay", [self.binary, *command], stdout=output)
            rankings.require_every_view(output, workload.events)
            self._references[workload] = rankings.of_hotpages(output)
            output.unlink()
        return self._references[workload]

    def topic(self, name: str, partitions: int = 1) -> kafka.Topic:
        return kafka.Topic(self._probe, self.brokers, name, partitions)

    def empty_input_topic(self) -> kafka.Topic:
        topic = self.topic(self.unique("views"), kafka.PARTITIONS)
        topic.create()
        return topic

    def input_topic(self, workload: Workload) -> kafka.Topic:
        if workload not in self._topics:
            topic = self.empty_input_topic()
            topic.produce(self.input_file(workload), workload.closing_view())
            os.sync()
            self._topics[workload] = topic
        return self._topics[workload]

    @cached_property
    def brokers(self) -> str:
        return self._cleanup.enter_context(kafka.broker(self.scratch("broker")))
