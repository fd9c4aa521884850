"""What a denoised file keeps besides its samples. FFmpeg's readers are the reference."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from auricle import Denoiser
from auricle.audio.writing import write_audio
from auricle.errors import AuricleWarning
from tests.helpers import RATE, Pipe, silence, write_media

pytestmark = pytest.mark.filterwarnings("error::auricle.errors.AuricleWarning")
TEXTS = {"title": "Café 日本", "artist": "Ann", "album_artist": "Bo"}
IXML = b"<BWFXML><SCENE>12</SCENE></BWFXML>"


@pytest.fixture(scope="module")
def write():
    return Denoiser().write


def tagged(path, codec, texts, layout="mono", options=None, prepare=lambda output: None):
    with av.open(path, "w", container_options=options) as output:
        output.metadata.update(texts)
        stream = output.add_stream(codec, RATE, layout=layout)
        output.mux(prepare(output) or [])
        samples = np.zeros((1, RATE * stream.layout.nb_channels), np.float32)
        frame = av.AudioFrame.from_ndarray(samples, "flt", layout)
        frame.sample_rate, frame.pts = RATE, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def add_chapters_and_cover(output):
    unit = {"time_base": Fraction(1, 1000)}
    output.set_chapters(
        [
            {"id": 1, "start": 0, "end": 250, "metadata": {"title": "One"}, **unit},
            {"id": 2, "start": 250, "end": 1000, "metadata": {"title": "Twö"}, **unit},
        ]
    )
    cover = output.add_stream("mjpeg", 1, width=8, height=8, pix_fmt="yuvj420p")
    cover.disposition = av.stream.Disposition.attached_pic.value
    frame = av.VideoFrame.from_ndarray(np.full((8, 8, 3), 77, np.uint8), "rgb24")
    return [*cover.encode(frame), *cover.encode(None)]


def described(path):
    with av.open(path) as file:
        chapters = [(x["start"] * x["time_base"], x["metadata"]["title"]) for x in file.chapters()]
        covers = [bytes(x) for x in file.demux() if x.stream.type == "video" and x.size]
        return {name: file.metadata.get(name) for name in TEXTS}, chapters, covers


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.mp4", "aac")])
def test_tags_chapters_and_cover_art_go_from_format_to_format(name, codec, write, tmp_path):
    source = tagged(tmp_path / name, codec, TEXTS, prepare=add_chapters_and_cover)
    wanted = (TEXTS, [(0, "One"), (0.25, "Twö")], described(source)[2])
    assert wanted[2]
    for output in ("1.wav", "2.wav", "3.flac", "4.flac", "5.wav"):
        write(source, source := tmp_path / output)
        assert described(source) == wanted


@pytest.mark.parametrize("wrap", [io.BytesIO, Pipe])
def test_a_broadcast_wav_keeps_its_chunks(wrap, write, tmp_path):
    texts = {"time_reference": "5000000000", "originator": "Recorder"}
    content = tagged(
        tmp_path / "a.wav", "pcm_s24le", texts, options={"write_bext": "1"}
    ).read_bytes()
    bext = content[content.index(b"bext") :][:610]
    ixml = b"iXML" + struct.pack("<I", len(IXML)) + IXML
    write(wrap(content + ixml + b"PEAK\0\0\0\0"), tmp_path / "out.wav")
    written = (tmp_path / "out.wav").read_bytes()
    assert (bext in written, ixml in written, b"PEAK" in written) == (True, True, False)
    assert int.from_bytes(written[4:8], "little") == len(written) - 8
    write(tmp_path / "out.wav", tmp_path / "out.flac")
    write(tmp_path / "out.flac", tmp_path / "back.wav")
    written = (tmp_path / "back.wav").read_bytes()
    assert (bext[8:354] in written, ixml in written) == (True, True)


def test_what_flac_cannot_hold_is_said(write, tmp_path):
    content = write_media(tmp_path / "a.wav", silence(1)).read_bytes() + b"cart\2\0\0\0ab"
    with pytest.warns(AuricleWarning, match="not kept in FLAC: its WAV chunk cart"):
        write(io.BytesIO(content), tmp_path / "out.flac")


def test_a_camera_timecode_becomes_the_time_reference(write, tmp_path):
    def add_video(output):
        video = output.add_stream("mpeg4", Fraction(30_000, 1001), width=32, height=32)
        frames = [av.VideoFrame(32, 32, "yuv420p") for _ in range(30)]
        return [packet for frame in [*frames, None] for packet in video.encode(frame)]

    source = tagged(tmp_path / "a.mov", "pcm_s16le", {"timecode": "01:00:00;00"}, prepare=add_video)
    write(source, tmp_path / "out.wav")
    with av.open(tmp_path / "out.wav") as file:  # An hour of drop-frame timecode is 107,892 frames.
        assert int(file.metadata["time_reference"]) == round(107_892 * 1001 / 30_000 * RATE)


@pytest.mark.parametrize("layout", ["5.1", "5.1(side)", "quad", "2.1"])
@pytest.mark.parametrize("output", ["out.wav", "out.flac"])
def test_the_channel_layout_stays(layout, output, write, tmp_path):
    write(tagged(tmp_path / "a.wav", "pcm_s16le", {}, layout), tmp_path / output)
    with av.open(tmp_path / output) as file:
        assert file.streams.audio[0].layout.name == layout


def test_channels_in_another_order_reach_their_loudspeakers(tmp_path):
    samples = np.tile(np.array([1, 3, 2], np.float32), (9, 1))
    write_audio(tmp_path / "a.wav", [samples], RATE, 3, "float", channel_names=("FL", "FC", "FR"))
    with av.open(tmp_path / "a.wav") as file:
        frame = next(file.decode(audio=0))
    assert (frame.layout.name, frame.to_ndarray()[0, :3].tolist()) == ("3.0", [1, 2, 3])
