"""A microphone as a stream of samples, through PortAudio."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

from auricle.audio.blocks import MAX_CHANNELS
from auricle.audio.pcm import PcmQueue
from auricle.base.arrays import Floats
from auricle.errors import AudioError, MissingExtraError, warn


class Microphone:
    """An input device, open at its own rate unless it offers the `rate` that is asked for."""

    def __init__(self, device: str | None, rate: int | None, channels: int, encoding: str) -> None:
        try:
            import sounddevice
        except ModuleNotFoundError as error:
            raise MissingExtraError("microphone", error.name) from error
        except OSError as error:
            raise AudioError(f"microphone: {error}; install PortAudio (libportaudio2)") from error
        self._fault: type[Exception] = sounddevice.PortAudioError
        self._frames, self._dropped_at = 0, list[float]()
        chosen = int(device) if device and device.isdecimal() else device
        try:
            offer = sounddevice.query_devices(chosen, "input")
        except (self._fault, ValueError) as error:
            raise AudioError(f"microphone: {error}") from error
        own_rate = round(offer["default_samplerate"])
        rates = dict.fromkeys([own_rate if rate is None else rate, own_rate])
        most = min(offer["max_input_channels"], MAX_CHANNELS)
        errors = []
        for opened_rate, count in product(rates, dict.fromkeys([channels, min(2, most), most])):
            self.queue = PcmQueue(opened_rate, count, encoding)
            try:
                self._stream = sounddevice.RawInputStream(
                    opened_rate,
                    device=chosen,
                    channels=count,
                    dtype="int16" if encoding == "s16le" else "float32",
                    callback=self._take,
                    finished_callback=self.queue.close,
                )
                break
            except (self._fault, ValueError) as error:
                errors.append(error)
        else:
            raise AudioError(f"microphone: {errors[0]}") from errors[0]
        if rate not in (None, opened_rate):
            warn(f"microphone: does not offer {rate} Hz; opened at its own {opened_rate} Hz")

    @contextmanager
    def capturing(self) -> Iterator[None]:
        """Run the device, which fills `queue`, for as long as the context lasts."""
        try:
            with self._stream:
                try:
                    yield
                finally:
                    self.queue.close()  # PortAudio's thread may be waiting for room in it.
        except self._fault as error:
            raise AudioError(f"microphone: {error}") from error

    def __iter__(self) -> Iterator[Floats | None]:
        """Yield what `queue` does. Dropped input is reported here, as PortAudio must not wait."""
        for block in self.queue:
            dropped, self._dropped_at = self._dropped_at, []
            if dropped:
                warn(
                    f"microphone: input was dropped at {dropped[0]:.1f} s, so words may be missing;"
                    " the machine may be too slow for this model"
                )
            yield block

    def _take(self, data: Any, frames: int, _: object, status: object) -> None:
        if status:
            self._dropped_at.append(self._frames / self.queue.rate)
        self._frames += frames
        self.queue.put(bytes(data))
