import io

import numpy as np
import pytest

from auricle.audio.recording import open_recording
from tests.helpers import RATE, Pipe, music, silence, similarity, write_media

pytestmark = pytest.mark.filterwarnings("ignore::auricle.errors.AuricleWarning")
HISS = np.random.default_rng(0).normal(size=4 * RATE)


def read(source, track=None):
    with open_recording(source, track=track) as recording:
        return np.concatenate(list(recording)), " ".join(recording.warnings.messages)


@pytest.mark.parametrize("first", [silence(4), HISS / 32768, HISS / 300, music(4)])
@pytest.mark.parametrize("wrap", [io.BytesIO, Pipe])
def test_a_default_track_without_speech_gives_way(first, wrap, a, tmp_path):
    content = write_media(tmp_path / "a.mkv", [first, first, a[0]], default=0).read_bytes()
    samples, said = read(wrap(content))
    assert similarity(samples, a[0]) > 0.999
    assert "track 1 is silent or has next to no speech; using audio track 3" in said
    samples, said = read(wrap(content), track=1)
    assert (len(samples), said) == (len(first), "")


@pytest.mark.parametrize("wrap", [io.BytesIO, Pipe])
def test_a_default_track_that_starts_late_is_kept(wrap, a, b, tmp_path):
    late = np.r_[silence(200), a[0]]
    samples, said = read(wrap(write_media(tmp_path / "a.mkv", [late, b[0]]).read_bytes()))
    assert similarity(samples, late) > 0.999
    assert said.startswith("using audio track 1;")


@pytest.mark.parametrize("codec", [b"A_NO/SUCH/ONE", b"A_MPEG/L3\0\0\0\0"])
def test_a_default_track_that_cannot_be_decoded_gives_way(codec, a, tmp_path):
    content = write_media(tmp_path / "a.mkv", [HISS / 9, a[0]], default=0).read_bytes()
    content = content.replace(b"A_PCM/INT/LIT", codec, 1)
    samples, said = read(io.BytesIO(content))
    assert similarity(samples, a[0]) > 0.999
    assert "using audio track 2" in said


def test_the_default_stays_when_no_track_has_speech(tmp_path):
    samples, _ = read(write_media(tmp_path / "a.mkv", [silence(1), silence(2)], default=1))
    assert len(samples) == 2 * RATE


def test_a_guard_can_stop_the_search(a, tmp_path):
    def refuse_silence(blocks):
        for block in blocks:
            if not block.samples.any():
                raise TimeoutError
            yield block

    with open_recording(write_media(tmp_path / "a.mkv", [silence(9), a[0]])) as recording:
        recording.guard(refuse_silence)
        with pytest.raises(TimeoutError):
            list(recording)
