"""Real servers on loopback."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import openai
import pytest


@contextmanager
def serving(scratch, *options, **environment):
    """A server that is ready. `log()` gives all that it has written to stderr."""
    command = [sys.executable, "-m", "auricle", "serve", "--port", "0", "--threads", "1"]
    environment = os.environ | {"TMPDIR": str(scratch), "AURICLE_SERVE_MODEL": "base"} | environment
    log = scratch / "log"
    with (
        log.open("w") as file,
        subprocess.Popen([*command, *options], stderr=file, env=environment) as process,
    ):
        try:
            until(lambda: "serving" in log.read_text() or process.poll() is not None)
            url, port = re.search(r"at (http://127.0.0.1:(\d+))", log.read_text()).groups()
            client = openai.OpenAI(base_url=f"{url}/v1", api_key="secret", max_retries=0)
            yield SimpleNamespace(
                url=url,
                port=int(port),
                client=client,
                process=process,
                scratch=scratch,
                log=log.read_text,
            )
            process.terminate()
            assert process.wait(60) == 0
            assert not re.search("Traceback|cause", log.read_text())
        finally:
            process.kill()


def until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def valid(answer, shape):
    """The client builds its objects without checking them."""
    return shape.model_validate(answer.to_dict())
