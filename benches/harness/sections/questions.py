"""Questions about any page and any past time."""

import json
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from http.client import HTTPConnection
from itertools import count
from typing import Any
from urllib.parse import quote, urlencode

from .. import rankings
from ..hotpages import Service
from ..process import BenchError
from ..results import Cases, Latency, Measured
from ..rig import Rig
from ..traffic import SECONDS_PER_SLIDE, SETTLING_SLIDES, Audience, slides_to_time, triggers_of
from ..workloads import FIRST_WINDOW_END, SLIDE_MS

FLAGS = ["--updates=off", "--label=title=title", "--idle-after=1h"]
LOADED_SLIDES = 120
VIEWS_PER_SLIDE = 300
"""While it is paced. Half are of the hundred busiest pages, and half of any page."""

QUESTIONS_PER_SECOND = 20
SEARCH_EVERY = 10
FLOOD = 300

MINUTE_MS = 60_000
PAST_QUESTIONS = 100

WORDS = ["election", "weather", "погода", "東京", "café", "football", "markets"]

Answer = tuple[int, Any, float]
"""The status, the body and the seconds that it took."""


def of_a_large_list(rig: Rig) -> Cases:
    """any page and a search among a million, the latency of rankings meanwhile, and a past ranking"""
    yield from _past(rig)
    yield from _present(rig)


def _present(rig: Rig) -> Cases:
    pages, slides = rig.sizes.asked_pages, slides_to_time(2 * rig.sizes.latency_windows)
    loaded = (_view(FIRST_WINDOW_END + SLIDE_MS * LOADED_SLIDES * it // pages, it) for it in range(pages))
    topic, group, dice = rig.topic_of(rig.file_of(loaded)), rig.unique("asked"), random.Random(1)
    pace = round(VIEWS_PER_SLIDE / SECONDS_PER_SLIDE)

    def stretch(number: int) -> Callable[[], Latency]:
        start = FIRST_WINDOW_END + SLIDE_MS * (LOADED_SLIDES + number * slides)
        file = rig.file_of(
            _view(start + SLIDE_MS * it // VIEWS_PER_SLIDE, dice.randrange(pages if it % 2 else 100))
            for it in range(slides * VIEWS_PER_SLIDE)
        )

        def send() -> Latency:
            send_log, ends = rig.scratch("sent"), range(start, start + slides * SLIDE_MS, SLIDE_MS)
            with topic.pace(file, pace, send_log) as producer:
                producer.finish()
            triggers = triggers_of(send_log, topic.partitions, ends[SETTLING_SLIDES + 1 :])
            audience.wait_for_window(service, ends[-1])
            seen = rankings.first_seen(audience.output)
            return Latency(pace, [seen[end] - at for end, at in triggers.items()])

        return send

    # The window is long enough to keep every page to the end.
    flags = [*FLAGS, "--window=2h", f"--max-pages={2 * pages}", "--max-memory=2GiB"]
    undisturbed, disturbed = stretch(0), stretch(1)
    with Audience(rig, group) as audience, Service(rig.binary, topic, group, flags) as service:
        audience.wait_for_window(service, FIRST_WINDOW_END + SLIDE_MS * (LOADED_SLIDES - 1))
        # The snapshot that so much input causes must disturb neither measurement.
        service.wait_for_total("snapshot_bytes", pages if pages >= 1_000_000 else 0)
        yield "pages", float(pages)
        yield "usual", undisturbed()
        with ThreadPoolExecutor(1) as asker:
            is_done = threading.Event()
            asked = asker.submit(_ask_steadily, service, pages, is_done)
            try:
                yield "meanwhile", disturbed()
            finally:
                is_done.set()
            yield from asked.result().items()
        with ThreadPoolExecutor(FLOOD // 3) as askers:
            answers = askers.map(lambda it: _get(service, "page", url=_url(it)), range(FLOOD))
            statuses = [status for status, _, _ in answers]
        if not {200, 429} <= set(statuses) <= {200, 429, 503}:
            raise BenchError(f"a flood of questions got the statuses {set(statuses)}")
        yield "flood-refused-share", statuses.count(429) / FLOOD


def _ask_steadily(service: Service, pages: int, is_done: threading.Event) -> dict[str, Measured]:
    """Each question is asked on time, whether or not the last has been answered. Each answer is checked."""

    def timed(answer: Answer, is_right: Callable[[Any], bool]) -> float:
        status, body, seconds = answer
        if status in (429, 503):
            refusals.append(status)
        elif status != 200 or not is_right(body):
            raise BenchError(f"a question got {status} {str(body)[:500]}")
        return seconds

    def page(number: int) -> float:
        return timed(
            _get(service, "page", url=_url(number)),
            lambda body: (
                body["pages"] == pages and 0 < body["views"] == sum(it["views"] for it in body["series"])
            ),
        )

    def search(number: int) -> float:
        word = number % len(WORDS)
        answer = _get(service, "pages", search=WORDS[word].upper())
        return timed(answer, lambda body: body["total"] == len(range(word, pages, len(WORDS))))

    refusals: list[int] = []
    dice, started = random.Random(2), time.monotonic()
    with ThreadPoolExecutor(QUESTIONS_PER_SECOND) as askers:
        asked = []
        for number in count(1):
            if is_done.wait(max(0, started + number / QUESTIONS_PER_SECOND - time.monotonic())):
                break
            ask = page if number % SEARCH_EVERY else search
            asked.append((ask, askers.submit(ask, dice.randrange(pages))))
    cases: dict[str, Measured] = {
        kind.__name__: Latency(QUESTIONS_PER_SECOND, [it.result() for ask, it in asked if ask is kind])
        for kind in (page, search)
    }
    return cases | {"refused-share": len(refusals) / len(asked)}


def _past(rig: Rig) -> Cases:
    now = int(time.time() * 1000) // MINUTE_MS * MINUTE_MS
    # The oldest hour is left out, since it would expire during the measurement.
    minutes = range(now - (rig.sizes.past_days * 24 - 1) * 60 * MINUTE_MS, now, MINUTE_MS)
    topic = rig.topic_of(rig.file_of(_views_of(minutes)))
    flags = [*FLAGS, "--window=1m", "--slide=1m", f"--history={rig.sizes.past_days}d"]
    with Service(rig.binary, topic, rig.unique("past"), flags) as service:
        service.wait_for_total("records_total", 1)
        kept = minutes[:-10]
        service.wait_for(lambda: None if _at(service, kept[-1])[0] == 200 else "its history is not whole")
        seconds = []
        for minute in random.Random(3).sample(kept, PAST_QUESTIONS):
            status, body, took = _at(service, minute)
            if status != 200 or rankings.milliseconds(body["window_start"]) != minute:
                raise BenchError(f"the ranking at {minute} is {status} {body}")
            seconds.append(took)
        yield "past-days", float(rig.sizes.past_days)
        yield "past", Latency(0, seconds)


def _views_of(minutes: Sequence[int]) -> Iterator[str]:
    """Enough for a full ranking of each."""
    for number, minute in enumerate(minutes):
        yield from (_view(minute + it, number // 60 + it) for it in range(10))


def _at(service: Service, minute: int) -> Answer:
    return _get(service, "rankings", at=datetime.fromtimestamp(minute / 1000, UTC).isoformat())


def _get(service: Service, route: str, **parameters: str) -> Answer:
    connection, started = HTTPConnection("127.0.0.1", service.port, timeout=10), time.monotonic()
    try:
        connection.request("GET", f"/api/v1/{route}?{urlencode(parameters)}")
        response = connection.getresponse()
        body, seconds = response.read(), time.monotonic() - started
        return response.status, json.loads(body), seconds
    finally:
        connection.close()


def _url(page: int) -> str:
    # Pages' numbers are scattered, so that they do not come in the order of their URLs.
    return f"https://news.example.com/{quote(WORDS[page % len(WORDS)])}/story-{page * 7919 % 10_000_019}"


def _view(at: int, page: int) -> str:
    title = f"What readers should know about {WORDS[page % len(WORDS)]}, part {page}"
    return f'{{"timestamp":{at},"url":"{_url(page)}","title":"{title}"}}\n'
