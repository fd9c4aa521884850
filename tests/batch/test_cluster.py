"""A batch on Ray nodes with their own addresses and caches, in network namespaces."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from auricle.asr.registry import find_model
from auricle.batch.ray_connection import connected
from auricle.errors import OptionError
from tests.batch.test_batch import BATCH, once_one_is_done, outputs
from tests.helpers import lines, write_media
from tests.server.running import until

HEAD, WORKER = "10.213.0.1", "10.213.0.2"
OPTIONS = ["-f", "json,srt", "--model", "tiny", "--speakers", "off", "--language", "en"]


class Node:
    """A namespace that has no route but to the other one."""

    def __init__(self, address, folder, stack):
        self.address, self.folder, self.name = address, folder, f"a{os.getpid()}{address[-1]}"
        folder.mkdir()
        (folder / "ray_bootstrap_config.yaml").write_text("{}")  # Or it asks which cloud it is in.
        if subprocess.run(["ip", "netns", "add", self.name]).returncode:
            pytest.skip("network namespaces cannot be made here")
        stack.callback(subprocess.run, ["ip", "netns", "delete", self.name])
        stack.callback(self.stop)

    def command(self, *arguments):
        own = [f"{name}={self.folder}" for name in ("HOME", "HF_HUB_CACHE", "AURICLE_CACHE")]
        quiet = ["HF_HUB_OFFLINE=1", "RAY_USAGE_STATS_ENABLED=0", "RAY_AUTH_MODE=disabled"]
        # So that a lost node is noticed in seconds, and not after half a minute.
        quick = ["RAY_health_check_period_ms=1000", "RAY_health_check_timeout_ms=3000"]
        return ["ip", "netns", "exec", self.name, "env", *own, *quiet, *quick, *map(str, arguments)]

    def start_ray(self, *options, hidden=None):
        start = [Path(sys.executable).with_name("ray"), "start", "--object-store-memory=100000000"]
        hide = ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden] if hidden else []
        command = self.command(*hide, *start, f"--node-ip-address={self.address}", *options)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=120)

    def get_model(self):
        repository = find_model("tiny").folder.parent.parent
        shutil.copytree(repository, self.folder / repository.name)

    def stop(self):
        pids = subprocess.check_output(["ip", "netns", "pids", self.name], text=True).split()
        subprocess.run(["kill", "-9", *pids], capture_output=True)


@pytest.fixture
def nodes(tmp_path):
    if not (shutil.which("ip") and sys.platform == "linux" and os.geteuid() == 0):
        pytest.skip("it needs root and iproute2")
    with ExitStack() as stack:
        head, worker = (Node(x, tmp_path / x, stack) for x in (HEAD, WORKER))
        pair = f"link add own netns {head.name} type veth peer name own netns {worker.name}"
        subprocess.run(["ip", *pair.split()], check=True)
        for node in (head, worker):
            for step in (
                f"addr add {node.address}/24 dev own",
                "link set own up",
                "link set lo up",
            ):
                subprocess.run(["ip", "-n", node.name, *step.split()], check=True)
        yield head, worker


@pytest.mark.slow
def test_faults_of_a_node_are_named_and_its_loss_changes_no_output(nodes, tmp_path):
    (head, worker), calls, private = nodes, tmp_path / "calls", tmp_path / "private"
    calls.mkdir()
    for number in range(12):
        write_media(calls / f"{number}.wav", lines()[number % 6][0])
    shutil.copytree(calls, private / "calls")

    def batch(source, output, *more):
        arguments = [source, "-o", output, *OPTIONS, "--ray", f"{HEAD}:6379", *more]
        with (log := tmp_path / "log").open("w") as file:
            return subprocess.Popen(head.command(*BATCH, *arguments), stderr=file), log

    def failure(process, log):
        assert process.wait(120) in (1, 2)
        return log.read_text().splitlines()[-1]

    head.start_ray("--head", "--num-cpus=0", "--include-dashboard=false")
    process, log = batch(calls, out := tmp_path / "out")
    until(lambda: "waiting for Ray to get a node" in log.read_text())
    worker.start_ray(f"--address={HEAD}:6379", "--num-cpus=1", hidden=private)
    assert failure(process, log).startswith(f"error: the node {WORKER}: model openai")
    worker.get_model()
    assert f"{WORKER}: it cannot see {private}" in failure(*batch(private / "calls", out))
    assert f"{WORKER}: it cannot see the folder" in failure(*batch(calls, private / "out"))
    assert "fits no node of Ray; the largest has 1" in failure(*batch(calls, out, "--threads", 2))

    process, log = batch(calls, out)
    once_one_is_done(process, out)
    worker.stop()
    assert 0 < len(outputs(out)) < 24
    head.get_model()
    head.start_ray(f"--address={HEAD}:6379", "--num-cpus=1")
    assert process.wait(240) == 0, log.read_text()
    subprocess.run(
        [*BATCH, calls, "-o", tmp_path / "local", *OPTIONS, "--threads", "1"], check=True
    )
    assert outputs(out) == outputs(tmp_path / "local")
    assert len(outputs(out)) == 24


def test_a_client_address_is_refused():
    with pytest.raises(OptionError, match="--ray auto"), connected("ray://127.0.0.1:1"):
        pass
