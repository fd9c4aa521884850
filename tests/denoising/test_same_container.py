from contextlib import nullcontext

import av
import numpy as np
import pytest
from scipy.signal import correlate

from auricle import AuricleWarning, Denoiser
from auricle.audio.recording import read_audio
from tests.helpers import RATE, music, speech, write_media

KINDS = [
    ("mp4", "aac", "mp4", "video"),
    ("mov", "pcm_s16le", "mov", "video"),
    ("mkv", "libopus", "matroska", "video"),
    ("mkv", "aac", "matroska", "video"),
    ("mp3", "libmp3lame", "mp3", "cover"),
    ("m4a", "alac", "mp4", "cover"),
    ("opus", "libopus", "ogg", None),
    ("webm", "libopus", "webm", None),
]


@pytest.fixture(scope="module")
def denoiser():
    return Denoiser()


@pytest.fixture(scope="module")
def noisy():
    clean = speech(0)[0]
    return clean + 0.02 * np.random.default_rng(0).standard_normal(len(clean), np.float32)


def streams(path):
    """Each stream's codec, and its packets with their times since the file's start."""
    with av.open(str(path)) as file:
        found = [(x.codec_context.codec.canonical_name, []) for x in file.streams]
        for packet in filter(lambda x: x.size, file.demux()):
            time = None if packet.pts is None else float(packet.pts * packet.time_base)
            found[packet.stream.index][1].append((time, bytes(packet)))
        return file.format.name, found


@pytest.mark.parametrize("kind", KINDS)
def test_one_track_is_cleaned_in_step_and_all_else_is_copied(kind, denoiser, noisy, tmp_path):
    suffix, codec, container, picture = kind
    tracks = [noisy, music(3)] if picture == "video" else [noisy]
    extras = {"picture": picture} if picture else {}
    before = write_media(
        tmp_path / f"a.{suffix}", tracks, codec, 48_000, container=container, **extras
    )
    denoiser.write(before, after := tmp_path / f"b.{suffix}", track=1)
    (old_format, old), (new_format, new) = streams(before), streams(after)
    assert (new_format, [name for name, _ in new]) == (old_format, [name for name, _ in old])
    assert sum(first != second for first, second in zip(old, new, strict=True)) == 1
    wanted = denoiser.denoise(noisy).samples
    with pytest.warns(AuricleWarning) if len(tracks) > 1 else nullcontext():
        found, given = read_audio(after), read_audio(before)
    assert abs(correlate(found, given).argmax() - len(given) + 1) <= 16
    assert abs(len(found) - len(given)) < 0.05 * RATE
    assert found[-RATE // 4 :].std() < 0.3 * given[-RATE // 4 :].std()
    assert found.std() == pytest.approx(wanted.std(), rel=0.15)


def test_a_kept_stretch_is_untouched_and_fades_into_the_rest(denoiser, noisy):
    given = np.concatenate([music(2), noisy])
    cleaned, kept = (
        denoiser.denoise(given, keep=keep).samples for keep in ([], ["0-0:02", (5, 5.5)])
    )
    assert (kept[: 2 * RATE] == given[: 2 * RATE]).all()
    assert (kept[5 * RATE : 11 * RATE // 2] == given[5 * RATE : 11 * RATE // 2]).all()
    assert (kept[5 * RATE // 2 : 4 * RATE] == cleaned[5 * RATE // 2 : 4 * RATE]).all()
    removed = (given - cleaned).astype(float)
    clear = np.flatnonzero(abs(removed) > 0.01)
    share = (given - kept)[clear] / removed[clear]
    assert (abs(np.diff(share)) / np.diff(clear)).max() < 0.001


def test_a_stretch_past_the_end_gets_a_warning(denoiser, noisy):
    with pytest.warns(AuricleWarning, match="ends before 00:01:00"):
        denoiser.denoise(noisy, keep=["1:00-"])
