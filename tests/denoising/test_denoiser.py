"""The shipped denoisers on whole recordings."""

import io
import tracemalloc
import wave

import av
import numpy as np
import pytest
from scipy import signal

import auricle
from auricle import Denoiser
from auricle.audio.recording import open_recording
from auricle.denoising.network import CAUSAL, OFFLINE
from auricle.errors import AudioError, AuricleWarning, ModelError, OptionError
from auricle.evaluation.quality import pesq, si_sdr
from auricle.models.cards import SHIPPED, Card
from tests.helpers import RATE, at_rate, music, silence, word_error, write_media


def decibels(samples, reference):
    return 20 * np.log10(samples.std() / reference.std())


def contents(path):
    with open_recording(path) as recording:
        rate, channels = recording.layout()
        return np.concatenate([np.zeros((0, channels)), *recording.unmixed()]), rate


@pytest.mark.parametrize("kind", ["white", "hum", "music"])
def test_noise_goes_and_speech_stays(denoiser, clean, noisy, kind):
    time = np.arange(len(clean)) / RATE
    noise = {
        "white": noisy - clean,
        "hum": signal.sawtooth(2 * np.pi * 50 * time),
        "music": music(7)[: len(clean)],
    }[kind]
    mixed = clean + noise * 0.56 * clean.std() / noise.std()
    cleaned = denoiser.denoise(mixed).samples
    assert si_sdr(clean, cleaned) > si_sdr(clean, mixed) + 3
    assert pesq(clean, cleaned) > pesq(clean, mixed) + 0.2


@pytest.mark.parametrize("level", [1e-4, 0.5, 30_000])
def test_clean_speech_is_left_alone_at_any_level(denoiser, clean, noisy, level):
    cleaned = denoiser.denoise(clean * level).samples / level
    assert decibels(cleaned - clean, clean) < -20
    scaled, usual = (denoiser.denoise(noisy * x).samples / x for x in (level, 1))
    assert (scaled - usual).std() < 0.01 * usual.std()


@pytest.mark.parametrize("rate", [8_000, 11_025, 22_050, 44_100, 48_000, 192_000])
def test_any_rate_comes_back_as_long_without_delay(denoiser, clean, noisy, rate):
    wanted, mixed = (at_rate(x, rate)[:300_003] for x in (clean, noisy))
    cleaned, same_rate = denoiser.denoise(mixed, sample_rate=rate)
    assert (cleaned.shape, cleaned.dtype, same_rate) == (mixed.shape, np.float32, rate)
    assert signal.correlate(cleaned, wanted).argmax() == len(wanted) - 1
    assert si_sdr(wanted, cleaned) > si_sdr(wanted, mixed) + 3


def test_the_band_above_8_khz_follows_the_speech(denoiser, clean):
    voice, rng = at_rate(np.concatenate([silence(2), clean]), 48_000), np.random.default_rng(0)
    high = signal.butter(10, 9000, "high", fs=48_000, output="sos")
    sibilance = signal.sosfiltfilt(signal.butter(8, 4500, "high", fs=48_000, output="sos"), voice)
    voice = voice + sibilance * np.cos(2 * np.pi * 18_000 * np.arange(len(voice)) / 48_000)
    below = signal.butter(10, [4500, 7500], "band", fs=48_000, output="sos")
    noise, pause = rng.normal(0, clean.std(), len(voice)), slice(48_000, 90_000)
    slight, strong = (
        denoiser.denoise(voice + level * noise, sample_rate=48_000).samples for level in (0.01, 0.2)
    )
    assert abs(decibels(*(signal.sosfiltfilt(high, x) for x in (slight, voice)))) < 1.5
    above, guide = (
        decibels(*(signal.sosfiltfilt(band, x)[pause] for x in (strong, 0.2 * noise)))
        for band in (high, below)
    )
    assert above < -10
    assert above == pytest.approx(guide, abs=1)


def test_each_channel_is_cleaned_on_its_own(denoiser, noisy):
    channels = np.stack([noisy, -noisy, 0 * noisy, noisy[::-1]], axis=1) / 2
    cleaned = denoiser.denoise(channels).samples
    for found, alone in zip(cleaned.T, channels.T, strict=True):
        np.testing.assert_allclose(found, denoiser.denoise(alone).samples, atol=1e-5)
    assert not cleaned[:, 2].any()


def test_strength_mixes_the_original_back(denoiser, noisy):
    noisy = noisy / 2
    none, half, full = (denoiser.denoise(noisy, strength=x).samples for x in (0, 0.5, 1))
    np.testing.assert_allclose(none, noisy, atol=1e-6)
    np.testing.assert_allclose(half, (noisy + full) / 2, atol=1e-6)


@pytest.mark.parametrize("drive", [1, 5])
def test_speech_at_full_scale_gets_no_new_clipping(denoiser, noisy, drive):
    loud = np.clip(drive * noisy / np.abs(noisy).max(), -1, 1)
    cleaned = denoiser.denoise(loud).samples
    assert (np.abs(cleaned) <= np.maximum(np.abs(loud), 0.99) + 1e-6).all()
    assert si_sdr(denoiser.denoise(loud / 4).samples, cleaned) > 18


def test_a_dc_offset_does_not_hurt(denoiser, clean, noisy):
    assert si_sdr(clean, denoiser.denoise(noisy + 0.1).samples) > si_sdr(clean, noisy) + 3


def test_what_lies_beyond_the_span_does_not_matter(denoiser, noisy):
    """So there are no seams, and the last hour is cleaned like the first."""
    stretch = np.resize(noisy, 900 * 256) / 2
    alone = denoiser.denoise(stretch).samples
    other = np.resize(music(2), 333 * 256)
    within = denoiser.denoise(np.concatenate([other, stretch, other])).samples[len(other) :]
    middle = slice(330 * 256, -330 * 256)
    np.testing.assert_allclose(within[: len(stretch)][middle], alone[middle], atol=1e-5)


@pytest.mark.parametrize("folder", [OFFLINE, CAUSAL])
def test_no_shipped_slope_favours_the_farthest_frame(folder):
    figures = Card.load(folder, "denoising").figures
    assert max(value for name, value in figures.items() if name.startswith("slope")) < 0


@pytest.mark.parametrize("shape", [(0,), (1,), (160, 1), (256, 2), (257, 3), (0, 2), (40_000,)])
def test_silence_of_any_shape_comes_back(denoiser, shape):
    cleaned = denoiser.denoise(np.zeros(shape, np.int16)).samples
    assert cleaned.shape == shape
    assert not cleaned.any()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(noisy, tmp_path):
    denoiser, peaks = Denoiser(), []
    for seconds in (15, 75):
        path = write_media(tmp_path / "long.wav", np.resize(noisy, seconds * RATE))
        tracemalloc.start()
        denoiser.write(path, tmp_path / "out.flac")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 500_000


@pytest.mark.parametrize(
    ("given", "suffix", "stored", "step"),
    [
        (("pcm_s16le", 2), "wav", ("pcm_s16le", "s16"), 2**-15),
        (("pcm_u8", 1), "FLAC", ("flac", "s16"), 2**-15),
        (("pcm_s24le", 6), "wav", ("pcm_s24le", "s32"), 2**-23),
        (("pcm_f32le", 8), "flac", ("flac", "s32"), 2**-23),
        (("pcm_f32le", 3), "wav", ("pcm_f32le", "flt"), 0),
    ],
)
def test_files_keep_their_rate_channels_length_and_depth(
    given, suffix, stored, step, noisy, tmp_path
):
    codec, channels = given
    samples = noisy[:20_001, None] * np.linspace(0.5, 0.1, channels, dtype=np.float32)
    source, output = (
        write_media(tmp_path / "in.wav", samples, codec, 44_100),
        tmp_path / f"o.{suffix}",
    )
    assert auricle.denoise(source, output) is None
    (found, rate), wanted = contents(output), auricle.denoise(source).samples
    assert (found.shape, rate) == (contents(source)[0].shape, 44_100)
    np.testing.assert_allclose(found, wanted.reshape(found.shape), atol=step / 2, rtol=1e-7)
    with av.open(output) as container:
        context = container.streams.audio[0].codec_context
        assert (context.name, context.format.name) == stored


def test_the_wav_is_plain_and_an_empty_one_keeps_its_layout(noisy, tmp_path):
    for length in (0, 100_003):
        source = io.BytesIO()
        with wave.open(source, "wb") as file:
            file.setparams((2, 2, 44_100, 0, "NONE", ""))
            file.writeframes((noisy[:length].repeat(2) * 9000).astype("<i2").tobytes())
        source.seek(0)
        auricle.denoise(source, tmp_path / "out.wav")
        with wave.open(str(tmp_path / "out.wav")) as file:
            assert file.getparams()[:4] == (2, 2, 44_100, length)


def test_a_stream_whose_layout_changes_keeps_its_first(noisy, tmp_path):
    parts = [(np.stack([noisy, noisy], 1), 48_000), (noisy, 32_000)]
    content = b"".join(
        write_media(tmp_path / "part.aac", samples, "aac", rate, container="adts").read_bytes()
        for samples, rate in parts
    )
    with pytest.warns(AuricleWarning, match="change midway"):
        samples, rate = auricle.denoise(io.BytesIO(content))
    assert (rate, samples.shape[1]) == (48_000, 2)
    assert len(samples) / rate == pytest.approx(2 * len(noisy) / RATE, abs=0.2)


def test_an_error_names_its_cause_and_leaves_no_file(noisy, tmp_path):
    source = write_media(tmp_path / "in.wav", noisy)
    before, output = source.read_bytes(), tmp_path / "out.flac"
    for arguments, keywords, error, message in [
        ((source, source), {}, OptionError, "overwrite the input"),
        ((source, tmp_path / "out.mp3"), {}, OptionError, "as .wav, as .flac"),
        ((source, output), {"strength": 1.5}, OptionError, "from 0 to 1"),
        ((source,), {"strength": float("nan")}, OptionError, "from 0 to 1"),
        ((np.zeros((9, 9)), output), {}, AudioError, "FLAC cannot hold 9 channels"),
        ((np.append(noisy, np.nan), output), {}, AudioError, "NaN"),
        ((source,), {"model": SHIPPED / "speakers"}, ModelError, "a denoising model is needed"),
        ((source,), {"model": OFFLINE, "causal": True}, ModelError, "a causal one is needed"),
    ]:
        with pytest.raises(error, match=message):
            auricle.denoise(*arguments, **keywords)
    assert (list(tmp_path.iterdir()), source.read_bytes()) == ([source], before)


@pytest.mark.slow
def test_transcribing_takes_the_mix_at_the_right_times(pipeline, a):
    noise = np.random.default_rng(0).standard_normal(len(a[0]) + 3 * RATE, np.float32)
    mixed = np.concatenate([silence(3), a[0]]) + 0.3 * a[0].std() * noise
    plain, cleaned = (pipeline.transcribe(mixed, denoise=x) for x in (False, True))
    assert word_error(a[1], cleaned.text) < 0.1
    assert cleaned.duration == plain.duration
    assert cleaned.words[-1].start == pytest.approx(plain.words[-1].start, abs=0.1)
    assert [word.probability for word in cleaned.words] != [
        word.probability for word in plain.words
    ]
    with pytest.raises(OptionError, match="from 0 to 1"):
        pipeline.transcribe(mixed, denoise="yes")
