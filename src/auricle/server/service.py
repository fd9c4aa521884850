"""What all requests share: the models, the workers, the limits and the counters."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.requests import ClientDisconnect, Request

from auricle.audio.blocks import Block
from auricle.audio.recording import Recording, open_recording
from auricle.denoising.denoiser import Denoiser
from auricle.options import ModelOptions
from auricle.pipeline.pipeline import Pipeline
from auricle.server.access import Access
from auricle.server.errors import RequestError

T = TypeVar("T")
# A recording may hold as many samples as the longest would in 48 kHz stereo.
_SAMPLES_A_SECOND = 96_000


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
    """The models, the worker threads, the limits and the metrics. The models load at once."""

    def __init__(self, models: ModelOptions, limits: Limits, access: Access) -> None:
        self.limits, self.access, self.metrics = limits, access, Metrics()
        model = os.fspath(models["model"])
        self.model = Path(model).resolve().name if Path(model).is_dir() else model
        self.pipeline = Pipeline(**models)
        self.pipeline.prepare(emotion=True)
        self.denoiser = Denoiser()
        self.live_slots = asyncio.Semaphore(limits.live)
        self.live_streams: set[object] = set()
        """The live streams that have yet to send their last message."""
        self.stopping = asyncio.Event()
        self._pool = ThreadPoolExecutor(limits.workers, "auricle")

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
