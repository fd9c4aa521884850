import builtins
import io
import os

import pytest

from auricle.runtime.sessions import thread_count

V1 = "/sys/fs/cgroup/cpu/cpu.cfs_"


@pytest.mark.parametrize(
    ("files", "allowed", "threads"),
    [
        ({"/sys/fs/cgroup/cpu.max": "200000 100000\n"}, 64, 2),
        ({f"{V1}quota_us": "200000\n", f"{V1}period_us": "100000\n"}, 64, 2),
        ({"/sys/fs/cgroup/cpu.max": "50000 100000\n"}, 64, 1),
        ({"/sys/fs/cgroup/cpu.max": "max 100000\n"}, 3, 3),
        ({}, 64, 8),
    ],
)
def test_threads_follow_the_quota_and_the_affinity(monkeypatch, files, allowed, threads):
    thread_count(None)  # Imports what it needs, while files can still be opened.
    with monkeypatch.context() as patch:
        patch.setattr(os, "cpu_count", lambda: 64)
        patch.setattr(os, "sched_getaffinity", lambda _: set(range(allowed)), raising=False)
        patch.setattr(os.path, "exists", files.__contains__)
        patch.setattr(builtins, "open", lambda path: io.StringIO(files[path]))
        found = thread_count(None)
    assert found == threads
