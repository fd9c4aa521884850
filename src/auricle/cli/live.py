"""`auricle live`."""

import json
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from auricle.base.clock import clock
from auricle.base.text import one_line
from auricle.cli.console import print_message
from auricle.cli.options import Flags
from auricle.errors import AudioError, OptionError
from auricle.options import LiveOptions, ModelOptions, resolve
from auricle.transcript import Segment

if TYPE_CHECKING:
    from auricle.audio.pcm import PcmQueue

_PIPE_RATE = 16_000
# After a pause this long, the same speaker starts a new line.
_NEW_LINE_SECONDS = 3
_STOP_SIGNALS = [x for x in signal.Signals if x.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
# How WAV, FLAC, Ogg, MP3 and Matroska files begin. Read as samples, they would be noise.
_FILE_SIGNATURES = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"ID3\x03", b"ID3\x04", b"\x1aE\xdf\xa3")


def live(
    microphone: Annotated[
        bool, Option("--microphone", help="Listen to a microphone, and not to standard input.")
    ] = False,
    device: Annotated[
        str | None, Option(metavar="NAME|N", help="Which microphone.  [default: the system's]")
    ] = None,
    rate: Annotated[
        int | None,
        Option(metavar="HZ", help="The samples' rate.  [default: 16000, or the microphone's own]"),
    ] = None,
    channels: Annotated[
        int, Option(metavar="N", help="The samples' channels, which are mixed down.")
    ] = 1,
    encoding: Annotated[
        str, Option(metavar="s16le|f32le", help="The format of a sample.")
    ] = "s16le",
    as_json: Annotated[bool, Option("--json", help="A line of JSON for each phrase.")] = False,
    *,
    options: LiveOptions,
    models: Annotated[ModelOptions, Flags(only=("model", "provider", "threads"))],
) -> None:
    """Print words and speakers as they are said, from raw samples or a microphone."""
    resolve(options)
    if not (microphone or device) and (sys.stdin is None or sys.stdin.isatty()):
        raise OptionError("pipe raw samples to standard input, or give --microphone")
    from auricle.audio.microphone import Microphone
    from auricle.audio.pcm import PcmQueue

    last: Segment | None = None
    with ExitStack() as stack:
        if microphone or device:
            source = Microphone(device, rate, channels, encoding)
            queue = source.queue
        else:
            source, queue = None, PcmQueue(_PIPE_RATE if rate is None else rate, channels, encoding)
        stack.enter_context(_closed_on(_STOP_SIGNALS, queue))
        if not source:  # Its samples come in while the model loads.
            stack.enter_context(_reading_stdin(queue))
        from auricle.pipeline.pipeline import Pipeline

        options["sample_rate"] = queue.rate
        transcriber = Pipeline(**models).live(**options)
        stack.enter_context(_closed_on([signal.SIGINT], queue))
        if source:
            stack.enter_context(source.capturing())
            print_message("listening; Ctrl-C ends")
        for segment in transcriber.follow(source or queue):
            line = json.dumps(asdict(segment), ensure_ascii=False) + "\n"
            print(line if as_json else _as_text(segment, last), end="", flush=True)
            last = segment
    if last and not as_json:
        print()


def _as_text(segment: Segment, last: Segment | None) -> str:
    """What to print for a segment. A line grows until the speaker changes or pauses."""
    if last and last.speaker == segment.speaker and segment.start - last.end < _NEW_LINE_SECONDS:
        return one_line("".join(word.word for word in segment.words))
    label = f"[{clock(segment.start)}] {f'{segment.speaker}: ' if segment.speaker else ''}"
    return ("\n" if last else "") + one_line(label + segment.text)


@contextmanager
def _closed_on(signals: list[signal.Signals], queue: "PcmQueue") -> Iterator[None]:
    """Make these signals end the input, so that the last words still arrive.

    A second Ctrl-C stops at once. A second SIGTERM does not, as `timeout` and others send two.
    """
    before = {number: signal.getsignal(number) for number in signals}

    def close(number: int, _: object) -> None:
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, before[signal.SIGINT])
        queue.close_soon()

    for number, handler in before.items():
        if number == signal.SIGINT or handler != signal.SIG_IGN:  # As `nohup` leaves SIGHUP.
            signal.signal(number, close)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _reading_stdin(queue: "PcmQueue") -> Iterator[None]:
    """Fill the queue from standard input, on a thread. If that is an audio file, leaving raises."""
    is_file = threading.Event()

    def read() -> None:
        try:
            data = os.read(sys.stdin.fileno(), 65_536)
            if data.startswith(_FILE_SIGNATURES):
                return is_file.set()
            while data:
                queue.put(data)
                data = os.read(sys.stdin.fileno(), 65_536)
        finally:
            queue.close()

    threading.Thread(target=read, daemon=True).start()
    yield
    if is_file.is_set():
        raise AudioError("-: an audio file, and live takes raw samples; use auricle transcribe -")
