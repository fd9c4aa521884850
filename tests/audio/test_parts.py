"""Audio past the end that a header states, and formats that have no header."""

import io
import struct

import av
import numpy as np
import pytest

from auricle.audio.recording import has_sound, open_recording, read_audio
from auricle.errors import AudioError
from tests.helpers import RATE, Pipe, silence, similarity, write_media

pytestmark = pytest.mark.filterwarnings("ignore::auricle.errors.AuricleWarning")

CHUNKED = {
    "wav": {},
    "rf64": {"container": "wav", "options": {"rf64": "always"}},
    "w64": {},
    "aiff": {"codec": "pcm_s16be"},
    "caf": {},
}
CODED = {
    "flac": {"codec": "flac"},
    "mp3": {"codec": "libmp3lame", "picture": "cover"},
    "opus": {"codec": "libopus"},
    "m4a": {"codec": "aac"},
    "mka": {"codec": "flac"},
}
LIST = b"LIST\x12\0\0\0INFOINAM\x06\0\0\0Title\0"
ID3 = b"ID3\4\0\0\0\0\0\x10TIT2\0\0\0\6\0\0\3Title"
ID3_V1 = b"TAG" + b"Title".ljust(125)


@pytest.fixture
def encode(tmp_path):
    def encode(kind, samples, **more):
        settings = (CHUNKED | CODED)[kind] | more
        return write_media(tmp_path / f"a.{kind}", samples, **settings).read_bytes()

    return encode


@pytest.fixture
def voice(a):
    return a[0][: 4 * RATE]


def read(content, wrap=io.BytesIO):
    with open_recording(wrap(content)) as recording:
        return np.concatenate([silence(0), *recording]), " ".join(recording.warnings.messages)


def stale(encode, kind, voice, stated):
    """The header of the first `stated` samples, and then all of them."""
    header = encode(kind, voice[:stated])[: -2 * stated]
    return header + encode(kind, voice)[-2 * len(voice) :]


@pytest.mark.parametrize("kind", CHUNKED)
@pytest.mark.parametrize("wrap", [io.BytesIO, Pipe])
@pytest.mark.parametrize("tag", [b"", ID3 + ID3_V1])
def test_samples_after_the_stated_end_are_read_and_tags_are_not(kind, wrap, tag, encode, voice):
    samples, said = read(stale(encode, kind, voice, RATE) + tag, wrap)
    np.testing.assert_allclose(samples, voice, atol=0.002)
    assert wrap is Pipe or "longer than its header says" in said


@pytest.mark.parametrize("wrap", [io.BytesIO, Pipe])
@pytest.mark.parametrize("stated", [0, 2 * RATE, 8 * RATE, 0xFFFFFFFF])
@pytest.mark.parametrize("tail", [LIST, LIST + b"xyz1\1\0\0\0a\0", b"id3 \x1a\0\0\0" + ID3, ID3_V1])
def test_chunks_after_the_samples_are_never_played(wrap, stated, tail, encode, voice):
    content = bytearray(encode("wav", voice))
    struct.pack_into("<I", content, content.index(b"data") + 4, stated)
    assert len(read(bytes(content + tail), wrap)[0]) == len(voice)


@pytest.mark.parametrize("tail", [LIST[:-4], bytes(300), b"xyz1\1\0\0\0a"])
def test_a_ragged_end_is_neither_played_nor_reported(tail, encode, voice):
    samples, said = read(encode("wav", voice) + tail)
    assert (len(samples), said) == (len(voice), "")


@pytest.mark.parametrize("wrap", [io.BytesIO, Pipe])
@pytest.mark.parametrize("between", [LIST, b"data\0\xfa\0\0", LIST + b"data\0\xfa\0\0"])
def test_a_wav_that_goes_on_after_a_chunk(wrap, between, encode, voice):
    content = encode("wav", voice[: 2 * RATE]) + between + encode("wav", voice)[-4 * RATE :]
    np.testing.assert_allclose(read(content, wrap)[0], voice, atol=0.002)


@pytest.mark.parametrize("kind", CHUNKED | CODED)
@pytest.mark.parametrize("wrap", [io.BytesIO, Pipe])
def test_joined_files_of_different_forms(kind, wrap, encode, voice):
    parts = [encode(kind, voice), encode(kind, np.stack([voice[::-1]] * 2, 1), rate=48_000)]
    samples, said = read(b"".join(parts), wrap)
    np.testing.assert_allclose(len(samples), 2 * len(voice), atol=0.1 * RATE)
    last = read(parts[1], wrap)[0]
    assert similarity(samples[-len(last) :], last) > 0.99
    assert said in ("", "longer than its header says; reading all of it")


@pytest.mark.parametrize("kind", ["flac", "mp3"])
def test_a_stale_count_of_frames(kind, encode, voice):
    short, whole = (encode(kind, x) for x in (voice[:RATE], voice))
    at = whole.index(b"Info" if kind == "mp3" else b"fLaC")
    samples, said = read(whole[:at] + short[at : at + 26] + whole[at + 26 :])
    assert len(samples) == pytest.approx(len(voice), abs=0.1 * RATE)
    assert "short" not in said


def test_what_cannot_be_read_is_measured(encode, voice):
    content = encode("m4a", voice)
    start = content.index(b"mdat") - 4
    media = content[start : start + int.from_bytes(content[start : start + 4])]
    samples, said = read(content + media)
    assert len(samples) == pytest.approx(len(voice), abs=0.1 * RATE)
    assert f"{len(media):,} bytes after the end" in said
    assert "about 4." in said


def test_a_pipe_that_is_not_read_as_a_whole_is_not_held(encode, voice):
    pipe = Pipe(encode("wav", np.tile(voice, 15)))
    with open_recording(pipe) as recording:
        next(iter(recording))
    assert len(pipe.read(999)) == 999


@pytest.mark.parametrize(
    ("name", "container", "codec", "rate"),
    [
        ("a.g722", "g722", "g722", 16_000),
        ("a.loas", "latm", "aac", 16_000),
        ("a.UL", "mulaw", "pcm_mulaw", 8_000),
        ("a.alaw", "alaw", "pcm_alaw", 8_000),
        ("a.sln16", "s16le", "pcm_s16le", 16_000),
        ("a.sf", "ircam", "pcm_s16le", 16_000),
        ("really-wav.gsm", "wav", "pcm_s16le", 16_000),
    ],
)
def test_telephone_and_broadcast_formats(name, container, codec, rate, voice, tmp_path):
    path = write_media(tmp_path / name, voice, codec, rate, container=container)
    with open_recording(path) as recording:
        samples = np.concatenate(list(recording))
    assert max(similarity(samples[delay:], voice) for delay in (0, 22, 1024)) > 0.9
    assert has_sound(path)
    assert not recording.warnings.messages


def test_gsm(tmp_path):
    silent_frame = bytes.fromhex("d820a2e15a" + "50004924924924" * 4)
    (tmp_path / "a.gsm").write_bytes(silent_frame * 100)
    assert len(read_audio(tmp_path / "a.gsm")) == 2 * RATE


def test_a_variable_bit_rate_without_a_header_that_says_so(a):
    content, samples = io.BytesIO(), np.r_[silence(5), np.tile(a[0], 3)][None]
    with av.open(content, "w", "mp3", container_options={"write_xing": "0"}) as output:
        options = {"flags": "+qscale", "global_quality": "0", "compression_level": "9"}
        stream = output.add_stream("libmp3lame", RATE, options, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples, "flt", "mono")
        frame.sample_rate = RATE
        output.mux([*stream.encode(frame), *stream.encode(None)])
    with av.open(io.BytesIO(content.getvalue())) as guessed:
        assert guessed.duration / av.time_base > 3 * samples.size / RATE
    with open_recording(io.BytesIO(content.getvalue())) as recording:
        list(recording)
    assert recording.stated_seconds == pytest.approx(samples.size / RATE, abs=0.2)
    assert not recording.warnings.messages


def test_what_has_no_sound(tmp_path):
    for name, text in {
        "notes.txt": "Dear all,\nthis is not sound.\n" * 50,
        "project.sln": "Microsoft Visual Studio Solution File\n" * 50,
        "a.json": '{"segments": []}',
        "a.srt": "1\n00:00:00,000 --> 00:00:01,000\nHello\n",
        "a.vtt": "WEBVTT\n\n00:00.000 --> 00:01.000\nHello\n",
        "a.m3u": "#EXTM3U\na.wav\n",
        "list.gsm": "ffconcat version 1.0\nfile a.wav\n",
        "empty.wav": "",
    }.items():
        (tmp_path / name).write_text(text)
    write_media(tmp_path / "mute.mp4", [], picture="video")
    write_media(tmp_path / "a.png", [], container="image2pipe", picture="cover")
    for path in [*tmp_path.iterdir(), tmp_path, tmp_path / "missing.wav"]:
        assert not has_sound(path)
        with pytest.raises(AudioError):
            read_audio(path)
