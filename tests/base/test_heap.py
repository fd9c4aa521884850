import platform
import subprocess
import sys

import pytest

HOLES = """
import time
from auricle.base import heap

def resident():
    return int(open("/proc/self/status").read().partition("VmRSS:")[2].split()[0]) // 1000

pairs = [(b"x" * 100_000, b"y" * 1000) for _ in range(1000)]
kept = [small for _, small in pairs]
del pairs
before, later = resident(), time.monotonic() + 60
time.monotonic = lambda: later
heap.trim()
print(before - resident())
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_the_holes_between_small_things_are_given_back():
    freed = subprocess.run([sys.executable, "-c", HOLES], capture_output=True, check=True).stdout
    assert int(freed) > 50
