"""`auricle live`."""

import json
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from auricle.cli import options
from auricle.cli.console import say
from auricle.errors import AudioError, MissingExtraError, OptionError, warn
from auricle.formats.clock import clock
from auricle.options import DEFAULT_MODEL, Options
from auricle.text import one_line
from auricle.transcript import Segment

if TYPE_CHECKING:
    from auricle.audio.pcm import PcmQueue

_CONTAINERS = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"ID3\x03", b"ID3\x04", b"\x1aE\xdf\xa3")


def live(
    microphone: Annotated[
        bool, Option("--microphone", help="Listen to a microphone, and not to standard input.")
    ] = False,
    device: Annotated[
        str | None, Option(metavar="NAME|N", help="Which microphone.  [default: the system's]")
    ] = None,
    rate: Annotated[int, Option(metavar="HZ", help="The rate of the samples.")] = 16_000,
    channels: Annotated[int, Option(metavar="N", help="They are mixed down.")] = 1,
    encoding: Annotated[str, Option(metavar="s16le|f32le", help="Of a sample.")] = "s16le",
    as_json: Annotated[bool, Option("--json", help="A line of JSON for each phrase.")] = False,
    model: options.Model = DEFAULT_MODEL,
    language: options.Language = None,
    speakers: options.Speakers = "auto",
    voice: options.NamedVoices = None,
    voice_store: options.StoreFolder = None,
    prompt: options.Prompt = None,
    threads: options.Threads = None,
) -> None:
    """Print words and speakers as they are said, from raw samples or a microphone."""
    Options(language=language, speakers=speakers, voices=(voices := options.voice_files(voice)))
    if not (microphone or device) and (sys.stdin is None or sys.stdin.isatty()):
        raise OptionError("pipe raw samples to standard input, or give --microphone")
    from auricle.audio.pcm import PcmQueue
    from auricle.pipeline import Pipeline

    queue = PcmQueue(rate, channels, encoding)
    listener = Pipeline(model, threads=threads).live(
        sample_rate=rate,
        language=language,
        speakers=speakers,
        voices=voices,
        voice_store=voice_store,
        prompt=prompt,
    )
    source = (
        _microphone(queue, device, rate, channels, encoding)
        if microphone or device
        else _piped(queue)
    )
    last: Segment | None = None
    with source, _closed_on_signal(queue):
        for segment in listener.follow(queue):
            line = json.dumps(asdict(segment), ensure_ascii=False) + "\n"
            print(line if as_json else _as_text(segment, last), end="", flush=True)
            last = segment
    if last and not as_json:
        print()


def _as_text(segment: Segment, last: Segment | None) -> str:
    """A line grows until the speaker changes or pauses."""
    if last and last.speaker == segment.speaker and segment.start - last.end < 3:
        return one_line("".join(word.word for word in segment.words))
    label = f"[{clock(segment.start)}] {f'{segment.speaker}: ' if segment.speaker else ''}"
    return ("\n" if last else "") + one_line(label + segment.text)


@contextmanager
def _closed_on_signal(queue: "PcmQueue") -> Iterator[None]:
    """The first Ctrl-C ends the input, so that the last words still arrive."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def close(*_: object) -> None:
        restore()
        queue.close()

    for number in before:
        signal.signal(number, close)
    try:
        yield
    finally:
        restore()


@contextmanager
def _piped(queue: "PcmQueue") -> Iterator[None]:
    refused = threading.Event()

    def read() -> None:
        try:
            data = os.read(sys.stdin.fileno(), 65_536)
            if data.startswith(_CONTAINERS):
                return refused.set()
            while data:
                queue.put(data)
                data = os.read(sys.stdin.fileno(), 65_536)
        finally:
            queue.close()

    threading.Thread(target=read, daemon=True).start()
    yield
    if refused.is_set():
        raise AudioError("-: an audio file, and live takes raw samples; use auricle transcribe -")


@contextmanager
def _microphone(
    queue: "PcmQueue", device: str | None, rate: int, channels: int, encoding: str
) -> Iterator[None]:
    try:
        import sounddevice
    except ModuleNotFoundError as error:
        raise MissingExtraError("microphone", error.name) from error
    except OSError as error:
        raise AudioError(f"microphone: {error}; install PortAudio (libportaudio2)") from error

    def take(data: bytes, _: int, __: object, status: object) -> None:
        if status:
            warn("the microphone lost samples; the machine may be too slow for this model")
        queue.put(bytes(data))

    try:
        stream = sounddevice.RawInputStream(
            rate,
            device=int(device) if device and device.isdecimal() else device,
            channels=channels,
            dtype="int16" if encoding == "s16le" else "float32",
            callback=take,
        )
    except (sounddevice.PortAudioError, ValueError) as error:
        raise AudioError(f"microphone: {error}") from error
    with stream:
        say("listening; Ctrl-C ends")
        try:
            yield
        finally:
            queue.close()
