import os
import sys

import pytest

from auricle.asr.registry import find_model
from auricle.diarization.segmentation import segmentation_graph
from auricle.models.cache import cache_root
from tests.helpers import RATE, lines, write_media
from tests.running.forking import Launcher
from tests.running.hub import serving, write_whisper

RUNTIME = [
    "auricle.cli.commands",
    "auricle.api",
    "auricle.batch.job",
    "huggingface_hub._snapshot_download",
]


@pytest.fixture(scope="session")
def small_whisper(tmp_path_factory):
    return write_whisper(tmp_path_factory.mktemp("whisper"), says="Hello.")


@pytest.fixture(scope="session")
def environment(small_whisper):
    """A user's, with nothing tuned. Each run has both caches in its own folder, and our hub."""
    if sys.platform != "linux":
        pytest.skip("forking after import is safe only on Linux")
    kept = {x: os.environ[x] for x in ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH") if x in os.environ}
    with serving(small_whisper) as address:
        ours = {"HF_ENDPOINT": address, "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        yield kept | ours | {"HF_HOME": "hf", "AURICLE_CACHE": "cache"}


@pytest.fixture(scope="session")
def run(environment):
    # The command sets this before it imports NumPy, which here is imported first.
    with Launcher(RUNTIME, environment | {"OPENBLAS_NUM_THREADS": "1"}) as launcher:
        yield launcher


@pytest.fixture
def base(pipeline, tmp_path):
    """Lets runs in `tmp_path` find whisper-base, converted, and the segmenter. Gives `env`."""
    pipeline.prepare()
    (tmp_path / "hf" / "hub").mkdir(parents=True)
    for repository in (find_model("base").folder.parents[1], segmentation_graph().parents[3]):
        (tmp_path / "hf" / "hub" / repository.name).symlink_to(repository)
    return {"AURICLE_CACHE": str(cache_root().absolute())}


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return write_media(tmp_path_factory.mktemp("clip") / "a.wav", lines()[2][0][: 3 * RATE // 2])
