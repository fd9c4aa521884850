"""Live audio beside the same recordings as files: delay, errors and memory. Linux.

Samples become available as the clock reaches them, and the listener gets all that has arrived. The
clock jumps over the time that it would spend waiting, so a run is shorter than its audio.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
from measuring import add_folder, recordings, resident_megabytes, stm_text

from auricle import Pipeline, Segment, Turn
from auricle.audio.recording import read_audio
from auricle.audio.spectra import SAMPLE_RATE
from auricle.evaluation.speakers import speaker_errors
from auricle.evaluation.words import word_errors
from auricle.formats import rttm_reader

PACKET_SECONDS = 0.1


def listen(pipeline: Pipeline, samples: np.ndarray, timer) -> tuple[list[Segment], list[float]]:
    """The segments, and for each word how long after its end it was given out."""
    listener, segments, delays, now, fed = pipeline.live(), [], [], 0.0, 0
    while fed <= len(samples):
        now = max(now, fed / SAMPLE_RATE + PACKET_SECONDS)
        arrived, start = round(now * SAMPLE_RATE), timer()
        found = listener.feed(samples[fed:arrived])
        found += listener.flush() if arrived > len(samples) else []
        now, fed = now + timer() - start, arrived
        segments += found
        delays += [now - word.end for segment in found for word in segment.words]
    return segments, delays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder(parser)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--every", type=int, default=1, help="take every so-manyth file")
    parser.add_argument("--cpu-clock", action="store_true", help="for one thread on a busy machine")
    args = parser.parse_args()
    files = recordings(args.folder)[:: args.every]
    pipeline, timer = (
        Pipeline(threads=args.threads),
        time.process_time if args.cpu_clock else time.perf_counter,
    )
    pipeline.transcribe(Path(__file__).parent.parent / "examples" / "interview.flac")

    heard, delays, memory, seconds = {"live": [], "file": []}, [], [], 0.0
    for file in files:
        segments, own = listen(pipeline, samples := read_audio(file), timer)
        heard["live"].append(segments)
        delays, seconds = delays + own, seconds + len(samples) / SAMPLE_RATE
        memory.append(f"{resident_megabytes(os.getpid()):.0f}")
    heard["file"] = [pipeline.transcribe(file).segments for file in files]
    print(f"{len(files)} files, {seconds / 60:.1f} minutes, {args.threads} threads")
    print("delay: median {:.2f} s, 90% within {:.2f} s".format(*np.quantile(delays, [0.5, 0.9])))
    print(f"memory after each file: {', '.join(memory)} MB")
    for name, found in heard.items():
        texts = [" ".join(segment.text for segment in segments) for segments in found]
        words = word_errors(
            [stm_text(file.with_suffix(".stm")) for file in files], texts, "english"
        )
        turns = [[Turn(s.start, s.end, s.speaker or "") for s in segments] for segments in found]
        speakers = speaker_errors(
            [rttm_reader.read(file.with_suffix(".rttm")) for file in files], turns
        )
        parts = (words.rate, words.substituted, words.deleted, words.inserted, speakers.confused)
        print(
            "{}: WER {:.1f} ({:.1f} + {:.1f} + {:.1f}), wrong speaker {:.1f}%".format(
                name, *(100 * part for part in parts)
            )
        )


if __name__ == "__main__":
    main()
