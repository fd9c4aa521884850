"""Live audio beside the same recordings as files: delay, errors and memory. Linux.

Samples become available as the clock reaches them, and the transcriber gets all that has arrived.
The clock jumps over the time that it would spend waiting, so a run is shorter than its audio.
"""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from harness import (
    ROOT,
    SAMPLE_RATE,
    add_folder_argument,
    argument_parser,
    read_turns,
    recordings,
    reference_text,
    resident_megabytes,
)

from auricle import Pipeline, Segment, Turn
from auricle.audio.recording import read_audio
from auricle.evaluation.speakers import speaker_errors
from auricle.evaluation.words import word_errors

PACKET_SECONDS = 0.1


def transcribe_live(
    pipeline: Pipeline, samples: np.ndarray, clock: Callable[[], float]
) -> tuple[list[Segment], list[float]]:
    """The segments of 16 kHz samples, and the seconds from each word's end until it came out."""
    transcriber, segments, delays, now, fed = pipeline.live(), [], [], 0.0, 0
    while fed <= len(samples):
        now = max(now, fed / SAMPLE_RATE + PACKET_SECONDS)
        arrived, start = round(now * SAMPLE_RATE), clock()
        found = transcriber.feed(samples[fed:arrived])
        found += transcriber.flush() if arrived > len(samples) else []
        now, fed = now + clock() - start, arrived
        segments += found
        delays += [now - word.end for segment in found for word in segment.words]
    return segments, delays


def errors(files: list[Path], found: Sequence[Sequence[Segment]]) -> str:
    """The WER of each file's segments, pooled and in its parts, and the speaker confusion."""
    texts = [" ".join(segment.text for segment in segments) for segments in found]
    turns = [[Turn(x.start, x.end, x.speaker or "") for x in segments] for segments in found]
    words = word_errors([reference_text(file) for file in files], texts, "english")
    speakers = speaker_errors([read_turns(file) for file in files], turns)
    parts = (words.rate, words.substituted, words.deleted, words.inserted, speakers.confused)
    line = "WER {:.1f} ({:.1f} + {:.1f} + {:.1f}), wrong speaker {:.1f}%"
    return line.format(*(100 * part for part in parts))


def main() -> None:
    """Transcribe each recording as a stream, and then as a file."""
    parser = argument_parser(__doc__)
    add_folder_argument(parser)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--every", type=int, default=1, help="take every nth file")
    parser.add_argument("--cpu-clock", action="store_true", help="for one thread on a busy machine")
    args = parser.parse_args()
    files, pipeline = (
        recordings(args.folder)[:: args.every],
        Pipeline(args.model, threads=args.threads),
    )
    clock = time.process_time if args.cpu_clock else time.perf_counter
    pipeline.transcribe(ROOT / "examples" / "interview.flac")  # So that no stream opens a model.

    streams, delays, memory, seconds = [], [], [], 0.0
    for file in files:
        segments, own = transcribe_live(pipeline, samples := read_audio(file), clock)
        streams.append(segments)
        delays, seconds = delays + own, seconds + len(samples) / SAMPLE_RATE
        memory.append(f"{resident_megabytes(os.getpid()):.0f}")
    print(f"{len(files)} files, {seconds / 60:.1f} minutes, {args.threads} threads")
    print("delay: median {:.2f} s, 90% within {:.2f} s".format(*np.quantile(delays, [0.5, 0.9])))
    print(f"memory after each file: {', '.join(memory)} MB")
    print(f"live: {errors(files, streams)}")
    print(f"file: {errors(files, [pipeline.transcribe(file).segments for file in files])}")


if __name__ == "__main__":
    main()
