"""Connecting to a Ray cluster, or starting a private one on this machine."""

import logging
import os
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from auricle.errors import AuricleError, OptionError

LOCAL = "local"
"""The address that starts a Ray of our own on this machine."""
HOME_NAMES = ("HOME", "USERPROFILE")


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """The module `ray`, connected to `address`."""
    if (os.environ.get("RAY_ADDRESS", "") if address == "auto" else address).startswith("ray://"):
        raise OptionError(
            "a ray:// address cannot be used, as this command must see the same files as the "
            "workers; run it on one of the cluster's machines, with --ray auto"
        )
    # Or Ray reports the one worker more than fits, which is asked for on purpose, as an error.
    os.environ.setdefault("RAY_SCHEDULER_EVENTS", "0")
    with tempfile.TemporaryDirectory() as home:
        private = _local_environment(Path(home)) if address == LOCAL else {}
        before = {name: os.environ.get(name) for name in private}
        os.environ.update(private)
        try:
            import ray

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
        **dict.fromkeys(HOME_NAMES, str(home)),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
