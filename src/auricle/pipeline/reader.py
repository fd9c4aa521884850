"""Reading a recording as windows of speech, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from auricle.audio.activity import VoiceActivity
from auricle.audio.channels import separate
from auricle.audio.recording import Progress, Recording
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.windows import Window, pack
from auricle.base.arrays import Floats
from auricle.denoising.network import GainNetwork
from auricle.denoising.stream import NoiseFilter
from auricle.runtime.workers import Job


class ChannelWindow(NamedTuple):
    """A window, and where in its recording it lies."""

    channel: int | None
    """None unless channels are speakers."""
    window: Window
    report_progress: Callable[[], None]
    """Tells the caller that the work has got this far."""

    @property
    def key(self) -> str:
        """A name that no other window of the recording has."""
        return f"{self.channel}-{self.window.start}-{self.window.end}"


@dataclass(frozen=True)
class WindowReader:
    """How a recording becomes windows: its channels, denoising, voice activity and packing."""

    activity: VoiceActivity
    window_seconds: float
    channels_as_speakers: bool = False
    denoiser: GainNetwork | None = None
    denoising_strength: float = 0.0

    def read(
        self, recording: Recording, job: Job, on_progress: Progress | None = None
    ) -> Iterator[ChannelWindow]:
        """The windows in order; if channels are speakers, those of one channel after another."""
        by_channel = self.channels_as_speakers and recording.layout()[1] > 1
        if self.channels_as_speakers and not by_channel:
            recording.warnings.add("has one channel, so speakers are told apart by voice")
        report = on_progress or (lambda done, total: None)
        with separate(recording) if by_channel else nullcontext([iter(recording)]) as channels:
            for number, blocks in enumerate(channels):
                samples = self._denoised(_until_cancelled(blocks, job))
                for window in pack(
                    self.activity.scan(samples), self.window_seconds, recording.start
                ):
                    done = (number * recording.seconds + window.end - recording.start) / len(
                        channels
                    )
                    progress = partial(report, done, recording.expected_seconds)
                    yield ChannelWindow(number if by_channel else None, window, progress)

    def _denoised(self, blocks: Iterable[Floats]) -> Iterable[Floats]:
        if self.denoiser is None:
            return blocks
        cleaner = NoiseFilter(self.denoiser, SAMPLE_RATE, 1, self.denoising_strength)
        return (block[:, 0] for block in cleaner.run(block[:, None] for block in blocks))


def _until_cancelled(blocks: Iterable[Floats], job: Job) -> Iterator[Floats]:
    for block in blocks:
        job.raise_if_cancelled()
        yield block
