"""A job on Ray Data. Every machine must see the recordings and the outputs at the same paths."""

import logging
import os
import pickle
import site
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from auricle.batch.config import BatchConfig
from auricle.batch.items import Item
from auricle.batch.worker import Outcome, Worker
from auricle.errors import AuricleError, OptionError

LOCAL = "local"
"""The address that starts a Ray of our own on this machine."""
# Each recording is a block of its own, which Ray schedules alone, up to this many.
_MOST_BLOCKS = 20_000
# Ray tries a file again whenever its worker dies, and would do so for ever.
_MOST_CRASHES = 3
_HOME_NAMES = ("HOME", "USERPROFILE")


class _Actor:
    """A `Worker` on Ray. Rows hold pickles, which only this job's own processes write and read."""

    def __init__(self, config: BatchConfig, environment: dict[str, str]) -> None:
        os.environ.update(environment)
        self._worker = Worker(config, _MOST_CRASHES)

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        return {"outcome": pickle.dumps(self._worker(pickle.loads(row["item"])))}


def run(
    items: Sequence[Item], config: BatchConfig, address: str, workers: int | None
) -> Iterator[Outcome]:
    """Work through `items` on the Ray at `address`, and yield each outcome as it arrives.

    Each worker has one thread unless `config` says otherwise, as that gets the most from a core.
    Without a number of `workers`, there are as many as Ray has CPUs for.
    """
    threads = config.models.get("threads") or 1
    config = replace(
        config, output=config.output.absolute(), models={**config.models, "threads": threads}
    )
    # The models lie in the real home folder, and a local Ray starts in another.
    home = dict.fromkeys(_HOME_NAMES if address == LOCAL else (), str(Path.home()))
    with _connected(address) as ray:
        Worker(config)  # A wrong model fails here, once, and the workers find theirs converted.
        if (fitting := int(ray.cluster_resources().get("CPU", 0) // threads)) < (workers or 1):
            raise OptionError(f"Ray has CPUs for only {fitting} workers of {threads} threads")
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = False
        rows = [{"item": pickle.dumps(item)} for item in items]
        results = ray.data.from_items(rows, override_num_blocks=min(len(rows), _MOST_BLOCKS)).map(
            _Actor,
            fn_constructor_args=(config, home),
            compute=ray.data.ActorPoolStrategy(size=min(workers or fitting, len(rows))),
            num_cpus=threads,
        )
        try:
            for batch in results.iter_batches(batch_size=None, prefetch_batches=0):
                yield from map(pickle.loads, batch["outcome"])
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise AuricleError(f"the job stopped on Ray: {cause}") from error


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as home:
        private = _local_environment(Path(home)) if address == LOCAL else {}
        before = {name: os.environ.get(name) for name in private}
        os.environ.update(private)
        try:
            import ray
            import ray.data

            logging.getLogger("ray.data").setLevel(logging.ERROR)
            local: dict[str, Any] = {"include_dashboard": False} if private else {}
            ray.init(address, logging_level=logging.ERROR, **local)
        except (ConnectionError, ValueError) as error:
            raise AuricleError(f"Ray at {address}: {str(error).splitlines()[0]}") from error
        finally:
            for name, value in before.items():
                os.environ.pop(name) if value is None else os.environ.update({name: value})
        try:
            yield ray
        finally:
            ray.shutdown()


def _local_environment(home: Path) -> dict[str, str]:
    """The environment in which Ray listens on loopback alone, and contacts nobody.

    Even with usage statistics off, Ray asks the clouds' metadata services where it runs, unless
    the home folder has a cluster's configuration. So it starts with a home that has an empty one.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        **dict.fromkeys(_HOME_NAMES, str(home)),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
