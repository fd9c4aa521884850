"""What lies between a voice and a file: a room, a microphone, noise, a line and a codec."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import av
import numpy as np
from numpy.random import Generator
from scipy import fft

from auricle.audio.levels import loudness
from auricle.audio.resampling import resample
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.lab.corpora.clips import Clip

_ROOM_SAMPLES = int(0.6 * SAMPLE_RATE)
_DIRECT_SAMPLES = 40  # The first 2.5 ms of a response count as the direct sound.
KNOTS = np.array([0, 150, 400, 800, 1400, 2200, 3400, 5200, 8000])
"""The frequencies in Hz between which an equaliser is interpolated."""
BIT_RATES = (16_000, 24_000, 32_000)


def gain(decibels: float) -> np.float32:
    """The factor on the amplitude that changes a level by this many dB."""
    return np.float32(10 ** (decibels / 20))


@dataclass(frozen=True)
class Channel:
    """The acoustic path from one mouth to the recorder: an impulse response and an equaliser."""

    response: Floats
    decibels: Floats
    """The equaliser's gain at each of `KNOTS`."""

    @classmethod
    def draw(
        cls,
        rng: Generator,
        room: Floats | None,
        colour: float,
        direct: tuple[float, float] = (-3, 12),
    ) -> Self:
        """A random place in `room`, and an equaliser whose gains have a deviation of `colour` dB.

        `direct` is the range, in dB, of the direct sound over the reflections.
        """
        response = np.ones(1, np.float32)
        if room is not None:
            # A new delay for the reflections stands for a new place in the room.
            tail = np.pad(room, (int(rng.integers(_DIRECT_SAMPLES, 4 * _DIRECT_SAMPLES)), 0))
            response = tail * gain(-rng.uniform(*direct))
            response[0] = 1
        return cls(response, rng.normal(0, colour, len(KNOTS)))

    def apply(self, samples: Floats, speed: float = 1.0) -> Floats:
        """Filter 16 kHz samples, played `speed` times as fast. The reverberation lengthens them."""
        length = round(len(samples) / speed) + len(self.response)
        size = 1600 * fft.next_fast_len(length // 1600 + 1, real=True)
        source = fft.rfft(samples, round(size * speed))[: size // 2 + 1]
        hertz = np.arange(len(source)) * (SAMPLE_RATE / size)
        source *= np.interp(hertz, KNOTS, 10 ** (self.decibels / 20))
        if len(self.response) > 1:
            source *= fft.rfft(self.response, size)[: len(source)]
        return np.asarray(fft.irfft(source, size)[:length], np.float32)


DIRECT = Channel(np.ones(1, np.float32), np.zeros(len(KNOTS)))
"""The channel that changes nothing, for when only the speed should change."""


def draw_room(rng: Generator, rooms: list[Clip]) -> Floats:
    """The reflections of a measured or a made-up room, with an energy of one."""
    tail = rng.standard_normal(_ROOM_SAMPLES, np.float32)
    if rooms and rng.random() < 0.7:
        measured = rooms[rng.integers(len(rooms))].samples()
        tail = measured[np.abs(measured).argmax() + _DIRECT_SAMPLES :][:_ROOM_SAMPLES]
    reverberation_samples = rng.uniform(0.2, 1.0) * SAMPLE_RATE
    tail = tail * 10 ** (-3 * np.arange(len(tail), dtype=np.float32) / reverberation_samples)
    return np.asarray(tail / max(float(np.linalg.norm(tail)), 1e-9), np.float32)


def add_noise(rng: Generator, samples: Floats, noises: list[Clip], snr: float) -> Floats:
    """Add a recorded or a coloured noise, `snr` dB below the samples."""
    if noises and rng.random() < 0.8:
        # The root keeps a few long recordings from crowding out many short ones.
        shares = np.sqrt([len(noise.stored) for noise in noises])
        clip = noises[rng.choice(len(noises), p=shares / shares.sum())]
        start = int(rng.integers(max(len(clip.stored) - len(samples), 1)))
        noise = clip.samples(start, start + len(samples))
    else:
        slope = rng.uniform(-35, 3) * np.linspace(0, 1, len(KNOTS))
        white = rng.standard_normal(min(len(samples), 5 * SAMPLE_RATE), np.float32)
        noise = Channel(np.ones(1, np.float32), slope).apply(white)
    noise = np.resize(noise, len(samples))
    level = max(float(noise.std()), loudness(noise) / 2, 1e-6)
    return samples + noise * np.float32(samples.std() / level * gain(-snr))


def mel_ripple(rng: Generator, bands: int, decibels: float) -> Floats:
    """(bands,): a random equaliser with a knot at every fourth band, to add to `log_mel` frames."""
    knots = np.arange(-rng.integers(4), bands + 4, 4)
    curve = np.interp(np.arange(bands), knots, rng.normal(0, decibels, len(knots)))
    return np.asarray(curve / 40, np.float32)


def telephone(samples: Floats) -> Floats:
    """Pass 16 kHz samples through a telephone line: 300 to 3,400 Hz, and 8-bit mu-law at 8 kHz."""
    size = 2 * fft.next_fast_len(len(samples) // 2 + 1, real=True)
    spectrum = fft.rfft(samples, size)[: size // 4 + 1]
    hertz = np.arange(len(spectrum)) * (SAMPLE_RATE / size)
    narrow = fft.irfft(spectrum * np.interp(hertz, [150, 300, 3400, 3800], [0, 1, 1, 0]), size // 2)
    peak = max(np.abs(narrow).max(), 1e-9)
    levels = np.round(np.log1p(255 * np.abs(narrow) / peak) / np.log(256) * 127) / 127
    narrow = np.sign(narrow) * (256**levels - 1) / 255 * peak
    return np.asarray(fft.irfft(fft.rfft(narrow), size)[: len(samples)], np.float32)


def through_codec(rng: Generator, samples: Floats, bit_rates: Sequence[int] = BIT_RATES) -> Floats:
    """Encode 16 kHz samples as Opus or MP3 at one of `bit_rates`, and decode them without delay."""
    codec, decoder_name, form, delay, options = (
        ("libopus", "libopus", "flt", 104, {"compression_level": "0"}),
        ("libmp3lame", "mp3float", "fltp", 1105, {"compression_level": "9"}),
    )[rng.integers(2)]
    encoder = av.CodecContext.create(codec, "w")
    decoder = av.CodecContext.create(decoder_name, "r")
    assert isinstance(encoder, av.AudioCodecContext)
    assert isinstance(decoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.format = SAMPLE_RATE, "mono", form
    encoder.bit_rate, encoder.options = int(rng.choice(bit_rates)), options
    decoder.layout = "mono"
    scale = np.float32(0.9 / max(np.abs(samples).max(), 1e-9))
    frame = av.AudioFrame.from_ndarray(np.asarray(samples * scale, np.float32)[None], form, "mono")
    frame.sample_rate = SAMPLE_RATE
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    # Bare bytes, as a packet's side data would make some decoders trim the delay and others not.
    frames = [frame for packet in packets for frame in decoder.decode(av.Packet(bytes(packet)))]
    decoded = np.concatenate([frame.to_ndarray()[0] for frame in frames]).astype(np.float32)
    decoded /= 32768 if frames[0].format.name == "s16" else 1
    decoded = np.concatenate(list(resample([decoded], frames[0].sample_rate, SAMPLE_RATE)))
    return np.pad(decoded[delay:], (0, len(samples)))[: len(samples)] / scale
