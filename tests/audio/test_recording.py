import io
import socket
import struct
import tracemalloc
import warnings

import numpy as np
import pytest
from scipy.signal import correlate

from auricle.audio import recording
from auricle.audio.recording import open_recording, read_audio
from auricle.errors import AudioError, AuricleWarning
from tests.helpers import RATE, Pipe, at_rate, silence, similarity, word_error, write_media

pytestmark = pytest.mark.filterwarnings("error::auricle.errors.AuricleWarning")

KINDS = {
    "u8.wav": {"codec": "pcm_u8"},
    "s24.wav": {"codec": "pcm_s24le", "rate": 44_100},
    "f32.wav": {"codec": "pcm_f32le", "rate": 192_000},
    "mulaw.wav": {"codec": "pcm_mulaw", "rate": 8_000},
    "alaw.wav": {"codec": "pcm_alaw", "rate": 8_000},
    "extensible.wav": {"channels": 8, "rate": 48_000},
    "three.wav": {"channels": 3},
    "rf64.wav": {"options": {"rf64": "always"}},
    "a.mp3": {"codec": "libmp3lame", "rate": 44_100, "channels": 2},
    "cover.mp3": {"codec": "libmp3lame", "picture": "cover"},
    "a.opus": {"codec": "libopus", "rate": 48_000},
    "a.flac": {"codec": "flac", "rate": 96_000},
    "a.m4a": {"codec": "aac", "rate": 44_100},
    "a.webm": {"codec": "libopus", "rate": 48_000},
    "video.mp4": {"codec": "aac", "rate": 48_000, "picture": "video", "channels": 6},
    "video.mkv": {"codec": "flac", "picture": "video"},
    "really-mp3.wav": {"codec": "libmp3lame", "container": "mp3"},
    "REALLY-WAV.MP3": {"container": "wav"},
}


def encoded(folder, name, samples):
    kind = dict(KINDS[name])
    return write_media(folder / name, np.tile(samples[:, None], kind.pop("channels", 1)), **kind)


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_file_gives_the_same_sound(name, a, tmp_path):
    voice = a[0][: 5 * RATE]
    samples = read_audio(encoded(tmp_path, name, voice))
    assert len(samples) == pytest.approx(len(voice), abs=0.05 * RATE)
    assert similarity(samples, voice) > 0.9
    assert samples.std() == pytest.approx(voice.std(), rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["u8.wav", "mulaw.wav", "a.opus"])
def test_the_kinds_that_lose_most_give_the_same_words(name, a, pipeline, tmp_path):
    found = pipeline.transcribe(encoded(tmp_path, name, a[0]), language="en", speakers="off")
    assert word_error(a[1], found.text) == 0


@pytest.mark.parametrize("name", ["s24.wav", "a.mp3", "a.opus", "a.flac", "a.m4a", "a.webm"])
@pytest.mark.parametrize("wrap", [io.BytesIO, Pipe])
def test_file_objects_and_pipes(name, wrap, a, tmp_path):
    path = encoded(tmp_path, name, a[0][: 5 * RATE])
    assert similarity(read_audio(wrap(path.read_bytes())), read_audio(path)) > 0.999


def test_a_file_object_is_read_from_where_it_stands(a, tmp_path):
    file = io.BytesIO(b"junk" + encoded(tmp_path, "a.m4a", a[0]).read_bytes())
    file.seek(4)
    assert similarity(read_audio(file), a[0]) > 0.9


@pytest.mark.parametrize("stated", [0, 3200, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wrong_wav_length_is_not_believed(stated, a, tmp_path):
    data = bytearray(write_media(tmp_path / "a.wav", a[0]).read_bytes())
    struct.pack_into("<I", data, data.index(b"data") + 4, stated)
    tracemalloc.start()
    with pytest.warns(AuricleWarning, match="than its header says"):
        assert len(read_audio(io.BytesIO(data))) == len(a[0])
    assert len(read_audio(Pipe(data))) == len(a[0])
    assert tracemalloc.get_traced_memory()[1] < 20e6
    tracemalloc.stop()


def test_tags_after_the_samples_of_a_wav_are_not_sound(a, tmp_path):
    data = write_media(tmp_path / "a.wav", a[0]).read_bytes() + b"LIST\x04\0\0\0INFO"
    assert len(read_audio(io.BytesIO(data))) == len(a[0])


def test_tags_need_not_be_utf_8(a, tmp_path):
    head, mark, rest = write_media(tmp_path / "a.wav", a[0]).read_bytes().partition(b"Lavf")
    assert mark
    assert len(read_audio(io.BytesIO(head + b"Caf\xe9" + rest))) == len(a[0])


@pytest.mark.parametrize("name", ["s24.wav", "rf64.wav", "a.mp3", "a.flac", "a.webm", "a.opus"])
def test_a_file_cut_short_gives_what_is_there(name, a, tmp_path):
    data = encoded(tmp_path, name, a[0]).read_bytes()
    with pytest.warns(AuricleWarning, match="short|incomplete"):
        samples = read_audio(io.BytesIO(data[: len(data) // 2]))
    assert 0.3 < len(samples) / len(a[0]) < 0.6
    assert similarity(samples, a[0]) > 0.9


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.m4a", "a.opus"])
def test_damage_in_the_middle_keeps_later_times(name, a, tmp_path):
    data = bytearray(encoded(tmp_path, name, np.concatenate([a[0], a[0]])).read_bytes())
    middle, size = len(data) // 3, len(data) // 25
    for fill in (bytes(size), np.random.default_rng(0).bytes(size)):
        data[middle : middle + size] = fill
        with pytest.warns(AuricleWarning, match="damaged"):
            samples = read_audio(io.BytesIO(data))
        around = samples[len(a[0]) - RATE : len(a[0]) + 2 * RATE]
        late = correlate(around, a[0][:RATE], "valid").argmax()
        assert late == pytest.approx(RATE, abs=0.08 * RATE)


@pytest.mark.parametrize(("left", "right"), [(1, -1), (1, 0), (0, 1), (-0.5, 1)])
def test_channels_never_cancel(left, right, a):
    samples = read_audio(np.stack([left * a[0], right * a[0]], axis=1))
    assert similarity(samples, a[0]) > 0.999
    assert samples.std() > 0.45 * a[0].std()


@pytest.mark.slow
def test_one_person_on_each_channel_keeps_both(a, b, pipeline):
    left, right = np.r_[a[0], 0 * b[0]], np.r_[0 * a[0], 0.2 * b[0]]
    transcript = pipeline.transcribe(np.stack([left, right], axis=1))
    assert word_error(f"{a[1]} {b[1]}", transcript.text) < 0.05
    assert len(transcript.speakers) == 2


def test_arrays_of_every_form(a):
    x = a[0]
    for array, rate in [
        (x[:, None], None),
        (np.stack([x, x], axis=1), None),
        (x.astype(np.float64), None),
        ((x * 32767).astype(np.int16), None),
        ((x * 127 + 128).round().astype(np.uint8), None),
        (at_rate(x, 44_100), 44_100),
    ]:
        samples = read_audio(array, sample_rate=rate)
        assert len(samples) == pytest.approx(len(x), abs=2)
        assert np.abs(samples[: len(x) - 2] - x[:-2]).mean() < 0.003


@pytest.mark.parametrize(
    ("source", "rate", "message"),
    [
        (np.zeros((2, 1000)), None, r"\(samples, channels\)"),
        (np.zeros((9, 2, 2)), None, r"\(samples, channels\)"),
        (np.zeros(9, np.int64), None, "int16"),
        (np.zeros(9), 16, "sample_rate"),
        (np.array([0, np.inf]), None, "NaN"),
        (b"RIFF", None, "io.BytesIO"),
        (io.StringIO("text"), None, "binary mode"),
    ],
)
def test_other_arrays_are_told_the_form_needed(source, rate, message):
    with pytest.raises(AudioError, match=message):
        read_audio(source, sample_rate=rate)


def test_bad_files_name_themselves_and_the_cause(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("Dear all,\nthis is not sound.\n" * 50)
    (tmp_path / "folder.wav").mkdir()
    write_media(tmp_path / "mute.mp4", [], picture="video")
    write_media(tmp_path / "nan.wav", np.r_[silence(3), np.nan], "pcm_f32le")
    for name, cause in {
        "empty.wav": "the file is empty",
        "text.wav": "not audio or video",
        "folder.wav": "is a directory|permission denied",
        "mute.mp4": "has no audio track",
        "nan.wav": "has NaN",
        "missing.wav": "no such file",
    }.items():
        with pytest.raises(AudioError, match=f"{name}: ({cause})"):
            read_audio(tmp_path / name)


def test_the_default_track_is_read_and_the_others_named(a, b, tmp_path):
    path = write_media(tmp_path / "two.mkv", [a[0], b[0]], "flac", default=1)
    with pytest.warns(AuricleWarning, match="using audio track 2; --track chooses another: 1"):
        assert similarity(read_audio(path), b[0]) > 0.999
    with open_recording(path, track=1) as chosen:
        assert similarity(np.concatenate(list(chosen)), a[0]) > 0.999
    with (
        pytest.raises(AudioError, match="no audio track 3; it has 1, 2"),
        open_recording(path, track=3),
    ):
        pass


def test_nothing_but_the_input_is_opened(a, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_media(tmp_path / "other.wav", a[0])
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.wav"
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{}\n#EXT-X-ENDLIST\n"
        lists = [hls.format(url), hls.format("other.wav"), "ffconcat version 1.0\nfile other.wav\n"]
        for text in lists:
            (tmp_path / "list.m3u8").write_text(text)
            with pytest.raises(AudioError, match="a playlist"):
                read_audio("list.m3u8")
            # A tag in front hides it from our own check, but not from FFmpeg's.
            with pytest.raises(AudioError, match="not audio or video"):
                read_audio(io.BytesIO(b"ID3\4\0\0\0\0\0\4\0\0\0\0" + text.encode()))
        for name in (url, "concat:other.wav|other.wav"):
            with pytest.raises(AudioError):
                read_audio(name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_change_of_rate_within_a_stream(a, b, tmp_path):
    bare = {"options": {"write_xing": "0", "id3v2_version": "0"}}
    first = write_media(tmp_path / "1.mp3", a[0], "libmp3lame", 44_100, **bare)
    second = write_media(
        tmp_path / "2.mp3", np.tile(b[0][:, None], 2), "libmp3lame", 48_000, **bare
    )
    with warnings.catch_warnings(action="ignore"):
        samples = read_audio(io.BytesIO(first.read_bytes() + second.read_bytes()))
    assert len(samples) == pytest.approx(len(a[0]) + len(b[0]), abs=0.3 * RATE)


def test_the_length_limit(monkeypatch):
    monkeypatch.setattr(recording, "MAX_HOURS", 0.001)
    with pytest.raises(AudioError, match="longer than the limit"):
        read_audio(silence(5))
