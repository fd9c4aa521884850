"""A detector of rising and falling whistles, trained against the example's speech."""

import numpy as np
import pytest
from scipy.signal import chirp
from typer.testing import CliRunner

from auricle.audio.recording import read_audio
from auricle.cli.commands import app
from auricle.lab.recipe import BUILT_IN
from tests.helpers import EXAMPLE, RATE, music, write_media

SWEEPS = {"steigt ↗": (700, 2400), "falls": (2400, 700), "other": (1400, 1400)}


def whistle(label, seed):
    """A second, in which it sounds from 0.3 to 0.7 s."""
    rng, times = np.random.default_rng(seed), np.arange(int(0.4 * RATE)) / RATE
    start, end = rng.uniform(0.85, 1.15) * np.array(SWEEPS[label])
    tone = 0.2 * chirp(times, start, 0.4, end) * np.hanning(len(times)) ** 0.3
    return (np.pad(tone, int(0.3 * RATE)) + 1e-3 * rng.standard_normal(RATE)).astype(np.float32)


@pytest.fixture(scope="session")
def whistles(tmp_path_factory):
    """A folder with clips/, background/ and the finished run/."""
    root = tmp_path_factory.mktemp("whistles")
    for label in SWEEPS:
        for seed in range(14):
            (folder := root / "clips" / label / str(seed)).mkdir(parents=True)
            write_media(folder / "a.wav", whistle(label, seed))
    (root / "background").mkdir()
    write_media(root / "background" / "a.wav", np.concatenate([read_audio(EXAMPLE), music(9)]))
    recipe = BUILT_IN["detector"].read_text().replace("validate_every = 750", "validate_every = 75")
    (root / "a.toml").write_text(recipe.replace("batch = 48", "batch = 16"))
    options = ["--data", root, "-o", root / "run", "--steps", 150, "--workers", 0]
    with pytest.warns(UserWarning, match="too few to tell 1 false alarms an hour"):
        done = CliRunner().invoke(
            app, list(map(str, ["train", root / "a.toml", *options])), catch_exceptions=False
        )
    assert "it finds 100.0% of the validation's sounds" in done.stderr
    return root
