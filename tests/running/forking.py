"""Runs of the command, each in a process forked from one that has done the slow imports.

This file is also that process's program, so it imports only the standard library.
"""

import gc
import json
import os
import resource
import signal
import subprocess
import sys
import time
import traceback
from dataclasses import asdict, dataclass, field
from importlib import import_module

_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.symlink", "os.link")
_CONNECTIONS = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
_PATIENCE, _CAPPED_SECONDS = 180, 30


@dataclass
class Job:
    folder: str
    arguments: list[str]
    env: dict[str, str] = field(default_factory=dict)
    kill_at: tuple[int, int] | None = None
    """SIGKILL comes after this many changes to files in `folder`, and this many calls into C."""
    room: int | None = None
    """No file can grow past this many bytes."""
    memory: int | None = None
    """The heap cannot grow past this many bytes, nor the CPU time past `_CAPPED_SECONDS`."""
    offline: bool = False
    """Every connection fails, and is listed."""
    before: str = ""
    """Code to run first."""


@dataclass
class Outcome:
    status: int
    messages: list[str]
    peak_bytes: int
    changes: list[str] = field(default_factory=list)
    connections: list[str] = field(default_factory=list)
    other_threads: float = 0
    """The share of the CPU time that was not the main thread's."""


class Launcher:
    def __init__(self, modules, env):
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, *modules], stdin=-1, stdout=-1, env=env, text=True
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def __call__(self, folder, *arguments, **settings):
        return self.at_once(1, folder, *arguments, **settings)[0]

    def at_once(self, count, folder, *arguments, **settings):
        os.makedirs(folder, exist_ok=True)  # noqa: PTH103
        job = Job(str(folder), list(map(str, arguments)), **settings)
        print(json.dumps([asdict(job)] * count), file=self._process.stdin, flush=True)
        return [Outcome(**found) for found in json.loads(self._process.stdout.readline())]


class _Watch:
    """An audit hook. Moments are counted in what a run does, so a slow machine has the same."""

    def __init__(self, job):
        self._job, self._calls_left = job, None
        self.changes, self.connections = [], []

    def __call__(self, event, arguments):
        if event in _CONNECTIONS and self._job.offline:
            self.connections.append(repr(arguments))
            raise OSError("there is no network")
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if not (writes or event in _CHANGES):
            return
        path = str(arguments[1 if event in ("os.rename", "os.symlink", "os.link") else 0])
        if path.isdigit() or (path.startswith("/") and not path.startswith(self._job.folder)):
            return
        if self._calls_left is not None:
            signal.raise_signal(signal.SIGKILL)
        if self._job.kill_at and self._job.kill_at[0] == len(self.changes):
            self._calls_left = self._job.kill_at[1]
            sys.setprofile(self._count)
        self.changes.append(path)

    def _count(self, frame, event, _):
        if event == "c_return" and frame.f_code.co_filename != __file__:
            if not self._calls_left:
                signal.raise_signal(signal.SIGKILL)
            self._calls_left -= 1


def _work(job, report):
    signal.alarm(_PATIENCE)
    os.chdir(job.folder)
    os.environ.update(job.env)
    if job.room is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (job.room, job.room))
    if job.memory is not None:
        resource.setrlimit(resource.RLIMIT_DATA, (job.memory, job.memory))
        resource.setrlimit(resource.RLIMIT_CPU, (_CAPPED_SECONDS, _CAPPED_SECONDS))
    sys.addaudithook(watch := _Watch(job))
    sys.argv, status = ["auricle", *job.arguments], 0
    try:
        exec(job.before, {})
        import_module("auricle.cli").main()
    except SystemExit as stop:
        status = stop.code or 0
    if job.kill_at:
        signal.raise_signal(signal.SIGKILL)
    others = 1 - time.thread_time() / time.process_time()
    found = {"changes": watch.changes, "connections": watch.connections, "other_threads": others}
    with os.fdopen(report, "w") as file:
        json.dump(found, file)
    return status


def _start(job):
    messages, report = os.pipe(), os.pipe()
    if not (pid := os.fork()):
        status = 99
        try:
            for number in (0, 1):
                os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.dup2(messages[1], 2)
            sys.stderr = os.fdopen(2, "w", buffering=1)
            status = _work(job, report[1])
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stderr.flush()
            os._exit(status)
    os.close(messages[1])
    os.close(report[1])
    return pid, messages[0], report[0]


def _finish(pid, messages, report):
    with os.fdopen(messages) as said, os.fdopen(report) as noted:
        lines = [line for line in said.read().splitlines() if line.strip()]
        found = json.loads(noted.read() or "{}")
    _, status, usage = os.wait4(pid, 0)
    return Outcome(os.waitstatus_to_exitcode(status), lines, usage.ru_maxrss * 1024, **found)


if __name__ == "__main__":
    gc.disable()
    for module in sys.argv[1:]:
        import_module(module)
    gc.freeze()  # Or each run's first collection would copy all of this memory.
    gc.enable()
    sys.dont_write_bytecode = True  # A run that is out of room would cut those files short.
    for request in sys.stdin:
        started = [_start(Job(**job)) for job in json.loads(request)]
        print(json.dumps([asdict(_finish(*run)) for run in started]), flush=True)
    os._exit(0)  # Taking PyTorch apart takes a second.
