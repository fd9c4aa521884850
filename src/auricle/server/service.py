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
    upload_bytes: int
    seconds: float
    queue: int
    live: int
    workers: int


class Metrics:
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


class Task:
    """One request's work, as its thread sees it."""

    def __init__(self, service: "Service") -> None:
        self._service, self.abandoned = service, threading.Event()

    def check(self, *_: object) -> None:
        """Stop the work if its client has left."""
        if self.abandoned.is_set():
            raise ClientDisconnect

    @contextmanager
    def opened(self, file: IO[bytes], track: int | None = None) -> Iterator[Recording]:
        """A recording that keeps to the limits and to `check`, also where nobody speaks."""
        file.seek(0)
        with open_recording(file, track=track) as recording:
            self._service.check_length(recording.stated_seconds or 0, recording.name)
            recording.guard(lambda blocks: self._watched(blocks, recording.name))
            yield recording

    def _watched(self, blocks: Iterable[Block], name: str) -> Iterator[Block]:
        seconds = 0.0
        for block in blocks:
            self.check()
            seconds += max(len(block.samples) / block.rate, block.samples.size / _SAMPLES_A_SECOND)
            self._service.check_length(seconds, name)
            yield block


class Service:
    def __init__(self, models: ModelOptions, limits: Limits, access: Access) -> None:
        self.limits, self.access, self.metrics = limits, access, Metrics()
        model = os.fspath(models["model"])
        self.model = Path(model).resolve().name if Path(model).is_dir() else model
        self.pipeline = Pipeline(**models)
        self.pipeline.prepare(emotion=True)
        self.denoiser = Denoiser()
        self.live_room = asyncio.Semaphore(limits.live)
        self.live_streams: set[object] = set()
        """Those that have yet to send their last message."""
        self.stopping = asyncio.Event()
        self._pool = ThreadPoolExecutor(limits.workers, "auricle")

    def check_length(self, seconds: float, name: str) -> None:
        if seconds > self.limits.seconds:
            limit = f"{self.limits.seconds / 60:g} minutes, or fewer beyond 48 kHz stereo"
            raise RequestError(
                413, f"{name}: longer than the limit of {limit}", "audio_too_long", "file"
            )

    async def run(self, request: Request, work: Callable[[Task], T]) -> T:
        """Do `work` in its turn, for a request whose body has been read.

        If the client leaves, it is dropped or stopped. This never returns while it still runs.
        """
        task = Task(self)
        submitted = self._pool.submit(work, task)
        result, left = asyncio.wrap_future(submitted), asyncio.ensure_future(request.receive())
        try:
            either: list[asyncio.Future[Any]] = [result, left]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            left.cancel()
            task.abandoned.set()
        if submitted.cancel():
            raise ClientDisconnect
        return await result
