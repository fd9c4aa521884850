import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle.audio.decoding import Track
from auricle.audio.recording import open_recording, read_audio
from auricle.base.clock import clock, seconds_of, span_of
from auricle.errors import AudioError, OptionError
from tests.helpers import RATE, Pipe, silence, similarity, speech, word_error, write_media

KINDS = [
    ("wav", "pcm_s16le", "wav"),
    ("flac", "flac", "flac"),
    ("mp3", "libmp3lame", "mp3"),
    ("m4a", "aac", "mp4"),
    ("aac", "aac", "adts"),
    ("opus", "libopus", "ogg"),
    ("mkv", "flac", "matroska"),
    ("ts", "mp2", "mpegts"),
]


def part(source, start, end):
    with open_recording(source, start=start, end=end) as recording:
        return np.concatenate(list(recording)), recording


@pytest.mark.parametrize(("suffix", "codec", "container"), KINDS)
def test_a_part_is_that_of_the_whole_and_little_before_it_is_decoded(
    suffix, codec, container, tmp_path, monkeypatch
):
    path = write_media(
        tmp_path / f"a.{suffix}", speech(0, 1, 2, 3, 4)[0], codec, 48_000, container=container
    )
    whole, decoded, frames = read_audio(path), [], Track._frames

    def counted(*arguments):
        for frame, lost in frames(*arguments):
            decoded.append(frame.samples / frame.sample_rate)
            yield frame, lost

    monkeypatch.setattr(Track, "_frames", counted)
    found, recording = part(path, 15, 18)
    assert len(found) == pytest.approx(3 * RATE, abs=2)
    shifts = range(-16, 17)  # Matroska's times are whole milliseconds.
    assert max(similarity(found, whole[15 * RATE + shift :]) for shift in shifts) > 0.98
    assert sum(decoded) < 9
    assert (recording.part, recording.warnings.messages) == ((15, 18), ())


def test_a_part_of_joined_files_in_a_pipe(tmp_path):
    paths = [
        write_media(tmp_path / f"{n}.flac", speech(n, n + 1)[0], "flac", container="flac")
        for n in (0, 2)
    ]
    content = b"".join(path.read_bytes() for path in paths)
    whole = read_audio(io.BytesIO(content))
    start = len(read_audio(paths[0])) // RATE + 4
    assert similarity(part(Pipe(content), start, None)[0], whole[start * RATE :]) > 0.999


def test_a_start_past_the_end_is_refused(tmp_path):
    with pytest.raises(
        AudioError, match=r"a\.wav: it ends before the start that was given, 00:01:00"
    ):
        part(write_media(tmp_path / "a.wav", silence(5)), 60, None)


def test_times_stay_those_of_the_file(pipeline, a, b, tmp_path):
    path = write_media(
        tmp_path / "a.wav", np.concatenate([a[0], silence(1), b[0], silence(1), a[0]])
    )
    start, end = len(a[0]) / RATE + 0.5, (len(a[0]) + len(b[0])) / RATE + 1.5
    found = pipeline.transcribe(path, start=clock(start, "."), end=end)
    assert word_error(b[1], found.text) < 0.15
    assert found.words[0].start == pytest.approx(start + 0.5, abs=0.3)
    assert found.turns[0].start == pytest.approx(start + 0.5, abs=0.3)
    assert found.part == pytest.approx((start, end), abs=0.04)
    assert found.duration == pytest.approx(len(read_audio(path)) / RATE, abs=0.001)
    again = pipeline.assign_speakers(path, found)
    assert (again.part, again.turns) == (found.part, found.turns)


@given(st.integers(0, 10**8))
def test_a_time_is_read_as_it_is_shown(milliseconds):
    assert seconds_of(clock(milliseconds / 1000, ",")) == milliseconds / 1000


def test_times_as_people_type_them():
    assert list(map(seconds_of, ["90", " 1:30", "90s", "0:01:30.0", 90])) == [90] * 5
    assert list(map(span_of, ["0-0:30", "-30", "0 – 30"])) == [(0, 30)] * 3
    for wrong in ("1:75", "-1", "nan", "1e3", "", float("inf")):
        with pytest.raises(OptionError, match="is not a time"):
            seconds_of(wrong)
    with pytest.raises(OptionError, match="is not after the start"):
        span_of("1:00-30")
