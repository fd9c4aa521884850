"""The causal denoiser as a filter, and its ONNX file in another language."""

import io
import os
import subprocess
import sys
import threading

import numpy as np
import onnx
import pytest

import auricle
from auricle.audio.sample_stream import SampleForm
from auricle.denoising.network import CAUSAL, GainNetwork
from auricle.denoising.pipe import filter_pipe
from auricle.errors import AudioError
from tests.helpers import RATE, ROOT, speech, write_media

WEB = ROOT / "web"


@pytest.fixture(scope="module")
def noisy():
    clean = speech(0)[0][: 2 * RATE]
    return 0.5 * clean + 0.01 * np.random.default_rng(0).standard_normal(len(clean), np.float32)


def filtered(content, raw=None):
    filter_pipe(io.BytesIO(content), sink := io.BytesIO(), GainNetwork(causal=True), raw, 1.0)
    return sink.getvalue()


@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le"])
@pytest.mark.parametrize("is_length_stated", [True, False])
def test_wav_comes_out_in_its_own_form_as_the_file_would(codec, is_length_stated, noisy, tmp_path):
    path = write_media(tmp_path / "a.wav", np.stack([noisy, noisy[::-1]], 1), codec, 48_000)
    content, expected = path.read_bytes(), auricle.denoise(path, causal=True).samples
    at = content.index(b"data") + 4
    content = (
        content + b"LIST\x04\0\0\0INFO"
        if is_length_stated
        else content[:at] + b"\xff" * 4 + content[at + 4 :]
    )
    found = filtered(content)
    assert (len(found), found[: at + 4]) == (len(content), content[: at + 4])
    assert found.endswith(b"INFO") == is_length_stated
    samples = SampleForm(48_000, 2, codec[4:]).decoded(
        found[at + 4 : len(found) - 12 * is_length_stated]
    )
    np.testing.assert_allclose(samples, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not WAV"),
        (bytes(99), "give --rate"),
        (b"RIFF\0\0\0\0WAVEfmt \xff\xff\xff\xff", "damaged"),
    ],
)
def test_what_is_not_wav_is_refused(content, cause):
    with pytest.raises(AudioError, match=cause):
        filtered(content)


@pytest.mark.slow
def test_in_a_real_pipe_no_sample_waits_longer_than_the_stated_delay(noisy):
    command = [
        sys.executable,
        "-m",
        "auricle",
        "denoise",
        "-",
        "-o",
        "-",
        "--causal",
        "--rate",
        "16000",
    ]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    (watchdog := threading.Timer(120, process.kill)).start()
    delay, content, found = (
        round(auricle.StreamingDenoiser().latency * RATE),
        (noisy * 32768).astype("<i2").tobytes(),
        b"",
    )
    for end in range(321, len(content) + 321, 321):  # Pieces that end within a sample.
        process.stdin.write(content[end - 321 : end])
        while len(found) // 2 < min(end, len(content)) // 2 - delay:
            more = os.read(process.stdout.fileno(), 9999)
            assert more
            found += more
    found += process.communicate()[0]
    watchdog.cancel()
    assert process.returncode == 0
    expected = auricle.denoise(np.frombuffer(content, "<i2"), causal=True).samples
    np.testing.assert_allclose(np.frombuffer(found, "<i2") / 32768, expected, atol=1e-4)


def test_the_onnx_file_states_what_its_page_does():
    model, page = (
        onnx.load(CAUSAL / "model.onnx"),
        (ROOT / "docs/denoiser-onnx.md").read_text("utf-8"),
    )
    assert [x.name for x in (*model.graph.input, *model.graph.output)] == [
        "magnitudes",
        "state",
        "gains",
        "next_state",
    ]
    assert len(model.metadata_props) == 6
    assert all(f"| `{x.key}` | `{x.value}` |" in page for x in model.metadata_props)


@pytest.mark.slow
@pytest.mark.skipif(
    not (WEB / "node_modules").is_dir(), reason="`make web` has not installed its libraries"
)
def test_a_program_in_javascript_follows_the_contract(noisy):
    command = ["node", WEB / "examples" / "denoise.mjs", CAUSAL / "model.onnx"]
    done = subprocess.run(command, input=noisy.tobytes(), capture_output=True, check=True)
    expected = auricle.denoise(noisy, causal=True).samples
    np.testing.assert_allclose(np.frombuffer(done.stdout, "<f4"), expected, atol=1e-4)
