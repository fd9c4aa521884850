"""What all requests share: the models, the workers, the limits and the counters."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import IO, Any, TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.requests import ClientDisconnect, Request

from auricle.audio.activity import VoiceActivity
from auricle.audio.blocks import Block
from auricle.audio.recording import Recording, open_recording
from auricle.denoising.denoiser import Denoiser
from auricle.server.access import Access
from auricle.server.errors import RequestError
from auricle.server.models import ServedModels

T = TypeVar("T")
# A recording may hold as many samples as the longest would in 48 kHz stereo.
_SAMPLES_A_SECOND = 96_000
# A client that connects again at once may find its last stream still closing.
_SLOT_SECONDS = 2


@dataclass(frozen=True)
class Limits:
    """How much the server takes on. Past a limit, a request gets 413 or 429."""

    upload_bytes: int
    seconds: float
    """The length of the longest recording."""
    queue: int
    """Requests that may wait for a worker."""
    live: int
    """Live streams at once."""
    workers: int
    """Requests that are worked on at once."""


class Metrics:
    """The Prometheus metrics of one server, in a registry of their own."""

    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter("auricle_requests", "Answers.", ["route", "status"], registry=own)
        self.seconds = Histogram(
            "auricle_request_seconds",
            "From the first byte in to the last one out.",
            ["route"],
            buckets=(0.1, 0.5, 1, 2, 5, 10, 30, 60, 300, 1800),
            registry=own,
        )
        self.audio = Counter("auricle_audio_seconds", "Audio that was read.", registry=own)
        self.held = Gauge("auricle_requests_held", "Uploading, waiting or running.", registry=own)
        self.live = Gauge("auricle_live_streams", "Open now.", registry=own)


class RequestContext:
    """What a request's worker thread uses to keep to the limits, and to stop if the client left."""

    def __init__(self, service: "Service") -> None:
        self._service, self.abandoned = service, threading.Event()

    def raise_if_abandoned(self, *_: object) -> None:
        """Raise `ClientDisconnect` if the client has left. It also serves as `on_progress`."""
        if self.abandoned.is_set():
            raise ClientDisconnect

    @contextmanager
    def open_recording(self, file: IO[bytes], track: int | None = None) -> Iterator[Recording]:
        """Open an upload so that each block checks its length and the client, even in silence."""
        file.seek(0)
        with open_recording(file, track=track) as recording:
            self._service.check_length(recording.stated_seconds or 0, recording.name)
            recording.guard(lambda blocks: self._checked_blocks(blocks, recording.name))
            yield recording

    def _checked_blocks(self, blocks: Iterable[Block], name: str) -> Iterator[Block]:
        seconds = 0.0
        for block in blocks:
            self.raise_if_abandoned()
            seconds += max(len(block.samples) / block.rate, block.samples.size / _SAMPLES_A_SECOND)
            self._service.check_length(seconds, name)
            yield block


class Service:
    """The models, the worker threads, the limits and the metrics."""

    def __init__(self, models: ServedModels, limits: Limits, access: Access) -> None:
        self.models, self.limits, self.access, self.metrics = models, limits, access, Metrics()
        self.denoiser, self.activity = Denoiser(), VoiceActivity()
        self.loaded = asyncio.Event()
        """Set once the models are open. Until then, requests that need them wait."""
        self._live, self._live_slots = 0, asyncio.Semaphore(limits.live)
        self.metrics.live.set_function(lambda: self._live)
        self.stopping = asyncio.Event()
        self._pool = ThreadPoolExecutor(limits.workers, "auricle")

    @asynccontextmanager
    async def live_stream(self) -> AsyncIterator[None]:
        """Hold one of the slots for live audio, or raise 429. A stopping server waits for it."""
        try:
            await asyncio.wait_for(self._live_slots.acquire(), _SLOT_SECONDS)
        except TimeoutError:
            message = f"the limit of {self.limits.live} live streams is met"
            raise RequestError(429, message, "queue_full") from None
        self._live += 1
        try:
            yield
        finally:
            self._live -= 1
            self._live_slots.release()

    @property
    def has_live_streams(self) -> bool:
        """Whether any stream has yet to send its last message."""
        return self._live > 0

    def check_length(self, seconds: float, name: str) -> None:
        """Raise a 413 if the recording `name` is longer than the limit."""
        if seconds > self.limits.seconds:
            limit = f"{self.limits.seconds / 60:g} minutes, or fewer beyond 48 kHz stereo"
            raise RequestError(
                413, f"{name}: longer than the limit of {limit}", "audio_too_long", "file"
            )

    async def run(self, request: Request, work: Callable[[RequestContext], T]) -> T:
        """Do `work` on a worker thread when one is free, for a request whose body has been read.

        If the client leaves, the work is dropped or stopped. This never returns while it runs.
        """
        context = RequestContext(self)
        submitted = self._pool.submit(work, context)
        result, disconnect = (
            asyncio.wrap_future(submitted),
            asyncio.ensure_future(request.receive()),
        )
        try:
            either: list[asyncio.Future[Any]] = [result, disconnect]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            disconnect.cancel()
            context.abandoned.set()
        if submitted.cancel():
            raise ClientDisconnect
        return await result
