"""Events: from training, through Python and the command, to both forms of the C file."""

import json
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import asdict, astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle import Classifier, Detector
from auricle.audio.resampling import resample
from auricle.classification.c_export import write_c
from auricle.classification.events import PAUSE, Trigger
from auricle.errors import ModelError, OptionError
from auricle.lab.tasks.detector import scores
from auricle.models.cards import Card
from tests.classification.whistles import whistle, whistles  # noqa: F401
from tests.helpers import RATE, STRICT_C, compiled, silence, speech, write_media

slow = pytest.mark.slow


@given(st.integers(0, 99), st.lists(st.integers(0, 200), max_size=6))
def test_the_trigger_follows_its_definition_however_the_steps_are_cut(seed, cuts):
    chances, expected = np.random.default_rng(seed).dirichlet([0.3] * 3, 200), []
    for step in range(200):
        mean = chances[max(step - 4, 0) : step + 1, 1:].sum(0) / 5
        if mean.max() >= 0.6 and not (expected and step - expected[-1][0] <= PAUSE):
            expected.append((step, 1 + mean.argmax()))
    trigger = Trigger(0.6, 3)
    assert [
        x[:2] for part in np.split(chances, sorted(cuts)) for x in trigger.fired(part)
    ] == expected


def test_the_threshold_is_the_lowest_with_few_enough_false_alarms():
    background = np.zeros((90_000, 2))  # An hour.
    for step, chance in ((100, 0.99), (5000, 0.9), (9000, 0.7)):
        background[step : step + 5, 1] = chance
    sounds = np.stack([np.tile([1 - x, x], (9, 1)) for x in (0.8, 0.95)])
    curve = scores.curve(sounds, [1, 1], background)
    chosen = curve.lowest_within(1)
    assert scores.THRESHOLDS[chosen - 1] <= 0.9 < scores.THRESHOLDS[chosen]
    assert (curve.false_alarms[[0, chosen]].tolist(), curve.missed[chosen]) == ([3, 1], 50)


@pytest.fixture(scope="module")
def model(whistles):  # noqa: F811
    return whistles / "run" / "model"


@pytest.fixture(scope="module")
def stream():
    """Whistles that end at 0.7 and 7.7 s, around a level one and speech. It stops with the last."""
    parts = [
        whistle("falls", 50),
        silence(1),
        whistle("other", 51),
        silence(1),
        speech(0)[0][: 2 * RATE],
    ]
    samples = np.concatenate([*parts, silence(1), whistle("steigt ↗", 52)[: int(0.75 * RATE)]])
    return (samples * 32767).astype(np.int16)


@slow
def test_events_have_their_labels_and_times_in_a_recording_and_live(model, stream):
    found = list((detector := Detector(model)).events(stream))
    assert [x.label for x in found] == detector.labels == ["falls", "steigt ↗"]
    np.testing.assert_allclose(
        [(x.start, x.end) for x in found], [(0.3, 0.7), (7.3, 7.7)], atol=0.25
    )
    faster = np.concatenate([*resample([stream / 32768], RATE, 44_100)])
    for rate, samples in ((RATE, stream), (44_100, faster)):
        live = detector.listen(np.array_split(samples, 777), sample_rate=rate)
        assert [astuple(x)[:3] for x in live] == [astuple(x)[:3] for x in found]
    assert list(detector.events(silence(3))) == list(detector.listen([])) == []
    assert (model.parent / "misses.png").read_bytes().startswith(b"\x89PNG")
    assert b"factors" not in (model / "model.onnx").read_bytes()


@slow
def test_the_command_prints_an_event_while_its_pipe_is_still_open(model, stream, tmp_path):
    command = [sys.executable, "-m", "auricle", "classify", "--model", model, "--events", "--json"]
    process = subprocess.Popen(
        [*command, "-", "--rate", "16000"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    (watchdog := threading.Timer(120, process.kill)).start()
    os.write(process.stdin.fileno(), stream[: int(1.6 * RATE)].tobytes())
    assert json.loads(process.stdout.readline())["label"] == "falls"
    watchdog.cancel()
    assert (process.communicate()[0], process.returncode) == (b"", 0)
    path = write_media(tmp_path / "a.wav", stream / 32768)
    lines = subprocess.check_output([*command, path]).splitlines()
    assert list(map(json.loads, lines)) == [
        {"file": str(path), **asdict(x)} for x in Detector(model).events(path)
    ]


@slow
@pytest.mark.parametrize(("flags", "tolerance"), [([], 1e-3), (["-DAURICLE_INTEGER"], 5e-3)])
def test_c_gives_the_same_events_also_at_full_scale(model, stream, flags, tolerance, tmp_path):
    write_c(model, source := tmp_path / "model.c")
    program = compiled(source, "-fsanitize=address,undefined", "-fno-sanitize-recover=all", *flags)
    extremes = [np.where(np.arange(RATE) // half % 2, 32767, -32768) for half in (1, 2, 40, 200)]
    samples = np.concatenate(
        [stream, stream // 8, *extremes, (stream * 9.0).clip(-32768, 32767)]
    ).astype(np.int16)
    printed = subprocess.check_output(
        [program], input=samples.tobytes(), env={"ASAN_OPTIONS": "detect_leaks=0"}
    )
    found, wanted = (
        [x.split(" ", 3) for x in printed.decode().splitlines()],
        list(Detector(model).listen([samples])),
    )
    assert [x[3] for x in found] == [x.label for x in wanted]
    assert len(found) >= 4
    np.testing.assert_allclose(
        np.array(found)[:, :3].astype(float), [astuple(x)[1:] for x in wanted], atol=tolerance
    )


@slow
def test_the_card_counts_the_state_and_the_file_needs_no_maths_library(model, tmp_path):
    write_c(model, tmp_path / "model.c")
    main = '#include "model.c"\n#include <stdio.h>\n'
    main += 'int main(void) { printf("%zu", sizeof(auricle_state)); }\n'
    (tmp_path / "a.c").write_text(main)
    subprocess.run([*STRICT_C, tmp_path / "a.c", "-o", tmp_path / "a"], check=True)
    assert (
        int(subprocess.check_output([tmp_path / "a"]))
        == Card.load(model, "detector").figures["c_state_bytes"]
    )


@slow
def test_a_wrong_model_or_threshold_is_named(model, tmp_path):
    with pytest.raises(ModelError, match="use --events"):
        Classifier(model)
    with pytest.raises(ModelError, match="a tiny model, where a detector model is needed"):
        Detector("tiny-emotion")
    with pytest.raises(OptionError, match="threshold must be"):
        Detector(model, threshold=float("nan"))
    card = json.loads((shutil.copytree(model, tmp_path / "m") / "card.json").read_bytes())
    for change, cause in (
        ({"threshold": "*/"}, "damaged calibration"),
        ({"context": 90}, "not that of its graph"),
    ):
        (tmp_path / "m/card.json").write_text(
            json.dumps(card | {"calibration": card["calibration"] | change})
        )
        with pytest.raises(ModelError, match=cause):
            Detector(tmp_path / "m")
