"""A signal ends any command quietly, and leaves nothing half-written."""

import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

WHILE_WRITING = """
import signal
from auricle.audio import writing

class Finaliser:
    def __del__(self):
        signal.raise_signal({number})

def stored(*_):
    {action}

signal.signal({number}, signal.SIG_DFL)
writing._stored = stored
"""
WHILE_IMPORTING = """
import signal, sys

def hook(event, arguments):
    if event == "import" and arguments[0] == "typer":
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(hook)
from auricle.cli import main
main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("action", ["signal.raise_signal({})", "Finaliser()"])
def test_a_signal_during_denoising_leaves_nothing(run, clip, tmp_path, number, action):
    before = WHILE_WRITING.format(number=number, action=action.format(number))
    outcome = run(tmp_path, "denoise", clip, "-o", "out", before=before)
    assert outcome.status in (128 + number, -number)
    assert (outcome.messages, list((tmp_path / "out").iterdir())) == ([], [])


def test_ctrl_c_during_the_imports():
    done = subprocess.run([sys.executable, "-c", WHILE_IMPORTING], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")
