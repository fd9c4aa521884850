"""A job on Ray. Every machine must see the recordings and the outputs at the same paths.

Each worker is an actor that has one recording at a time, so none waits while another worker idles.
"""

import logging
import os
import secrets
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from auricle import __version__
from auricle.base.files import write_text
from auricle.batch.config import BatchConfig
from auricle.batch.items import Item
from auricle.batch.ray_connection import HOME_NAMES, LOCAL, connected
from auricle.batch.worker import Outcome, Worker
from auricle.errors import AuricleError, OptionError

# A recording is tried again whenever its worker dies, up to so many times.
_MOST_CRASHES = 3
_TOKEN_FILE = ".batch-run"
# So often it looks whether nodes have come or gone.
_POLL_SECONDS = 5


@dataclass(frozen=True)
class _Start:
    """What a worker needs to begin, and to check that its node can take part."""

    config: BatchConfig
    environment: dict[str, str]
    token: str
    """What `_TOKEN_FILE` holds, if the node has the job's very folder."""
    version: str


class _Actor:
    """A `Worker` on one of Ray's nodes. A fault of that node is returned, and names it."""

    def start(self, start: _Start) -> AuricleError | None:
        os.environ.update(start.environment)
        self._is_local, folder = bool(start.environment), start.config.output
        try:
            if start.version != __version__:
                raise AuricleError(f"it has Auricle {__version__}, and the job {start.version}")
            if not os.path.isfile(file := folder / _TOKEN_FILE) or file.read_text() != start.token:  # noqa: PTH113
                raise AuricleError(f"it cannot see the folder {folder}; share it under that path")
            self._worker = Worker(start.config, _MOST_CRASHES)
        except (AuricleError, OSError) as error:
            return self._named(error)
        return None

    def work(self, item: Item, exists: bool) -> Outcome | AuricleError:
        try:
            if exists and not os.path.exists(item.path):  # noqa: PTH110  (never raises)
                raise AuricleError(f"it cannot see {item.path}; share it under that path")
            return self._worker(item)
        except (AuricleError, OSError) as error:
            return self._named(error)

    def _named(self, error: Exception) -> AuricleError:
        import ray

        address = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
        node = "" if self._is_local else f"the node {address}: "
        return (OptionError if isinstance(error, OptionError) else AuricleError)(f"{node}{error}")


def run(
    items: Sequence[Item], config: BatchConfig, address: str, workers: int | None
) -> Iterator[Outcome]:
    """Work through `items` on the Ray at `address`, and yield each outcome as it arrives.

    Each worker has one thread unless `config` says otherwise, as that gets the most from a core.
    Without a number of `workers`, there are as many as Ray has or can get CPUs for.
    """
    threads = config.models.get("threads") or 1
    config = replace(
        config, output=config.output.absolute(), models={**config.models, "threads": threads}
    )
    # The models lie in the real home folder, and a local Ray starts in another.
    home = dict.fromkeys(HOME_NAMES if address == LOCAL else (), str(Path.home()))
    start = _Start(config, home, secrets.token_hex(), __version__)
    with connected(address) as ray:
        write_text(token := config.output / _TOKEN_FILE, start.token)
        try:
            yield from _Pool(ray, start, threads, workers).outcomes(items)
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise AuricleError(f"the job stopped on Ray: {cause}") from error
        finally:
            token.unlink(missing_ok=True)


class _Pool:
    """The workers of one job. `_calls` has each one's call under way, and its recording if any."""

    def __init__(self, ray: Any, start: _Start, threads: int, workers: int | None) -> None:
        self._ray, self._start, self._threads, self._workers = ray, start, threads, workers
        self._actor = ray.remote(num_cpus=threads)(_Actor)
        self._calls: dict[Any, tuple[Any, Item | None]] = {}
        self._waiting = deque[Item]()
        self._has_started, self._failed_starts = False, 0

    def outcomes(self, items: Sequence[Item]) -> Iterator[Outcome]:
        """Hand out the recordings, replacing each worker that dies, until all are done."""
        self._waiting.extend(items)
        left, wanted, asked = len(items), self._wanted(), time.monotonic()
        while left:
            if time.monotonic() - asked >= _POLL_SECONDS:
                wanted, asked = self._wanted(), time.monotonic()
            for _ in range(min(wanted, left) - len(self._calls)):
                actor = self._actor.remote()
                self._calls[actor.start.remote(self._start)] = actor, None
            for call in self._ray.wait(list(self._calls), timeout=_POLL_SECONDS)[0]:
                if outcome := self._collect(call):
                    left -= 1
                    yield outcome

    def _wanted(self) -> int:
        """How many workers to ask for. One more than fits makes a cluster grow that can."""
        sizes = [int(x["Resources"].get("CPU", 0)) for x in self._ray.nodes() if x["Alive"]]
        if not (fitting := sum(size // self._threads for size in sizes)):
            if any(sizes) and not self._has_started:
                raise OptionError(
                    f"--threads {self._threads} fits no node of Ray; the largest has {max(sizes)}"
                )
            logging.getLogger("auricle").info("waiting for Ray to get a node with enough CPUs")
        return self._workers or fitting + 1

    def _collect(self, call: Any) -> Outcome | None:
        """Take a call's result, and give its worker the next recording."""
        actor, item = self._calls.pop(call)
        try:
            result: Outcome | AuricleError | None = self._ray.get(call)
        except (self._ray.exceptions.RayActorError, self._ray.exceptions.OutOfMemoryError):
            self._ray.kill(actor)
            if item:
                self._waiting.appendleft(item)
            self._failed_starts += not self._has_started
            if self._failed_starts >= _MOST_CRASHES * (len(self._calls) + 1):
                raise
            return None
        if isinstance(result, AuricleError):
            raise result
        self._has_started, self._failed_starts = True, 0
        if self._waiting:
            item = self._waiting.popleft()
            self._calls[actor.work.remote(item, os.path.exists(item.path))] = actor, item  # noqa: PTH110
        else:
            self._ray.kill(actor)  # So that a cluster can shrink while the last ones finish.
        return result
