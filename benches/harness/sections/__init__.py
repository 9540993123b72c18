"""The benchmark's sections. Each yields its cases by name as it measures them."""

from collections.abc import Callable

from ..results import Cases
from ..rig import Rig
from . import files, latency, memory, publisher, questions, topics

# Those that need no broker come first, so that none runs beside them.
SECTIONS: dict[str, Callable[[Rig], Cases]] = {
    "publisher-file": publisher.from_a_file,
    "features": publisher.with_features,
    "other-lists": files.other_lists,
    "flood": files.flood,
    "file": files.beside_native_engines,
    "options": files.options,
    "flink-file": files.beside_flink,
    "publisher-kafka": publisher.on_a_backlog,
    "publisher-live": publisher.live,
    "kafka": topics.beside_callback_reader,
    "latency": latency.at_two_paces,
    "http": latency.while_serving,
    "questions": questions.of_a_large_list,
    "idle": memory.idle,
    "partitions": memory.partitions,
    "large-state": memory.large_state,
    "limits": memory.at_every_limit,
    "jvm-kafka": topics.beside_jvm_peers,
}

MAIN = [
    "publisher-file",
    "other-lists",
    "flood",
    "file",
    "publisher-kafka",
    "publisher-live",
    "kafka",
    "latency",
]
"""Those behind the README's table and the targets for speed."""
