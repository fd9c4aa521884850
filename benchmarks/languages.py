"""Telling the language of Common Voice clips: each Whisper as a detector, and then `auto`'s choice.

The folder has one folder of clips for each language, named by its code. `auto`'s choice is measured
with `--model parakeet`, which leaves out what `auto` hands to Whisper small.
"""

import time
import warnings
from pathlib import Path

import numpy as np
from harness import SAMPLE_RATE, argument_parser, recordings, table

from auricle import AuricleWarning, Pipeline
from auricle.asr import parakeet
from auricle.asr.language import CODES, Evidence, vote
from auricle.asr.registry import open_recogniser
from auricle.audio.activity import VoiceActivity
from auricle.audio.recording import read_audio
from auricle.audio.windows import pack
from auricle.runtime.workers import Job

Clips = dict[str, list[np.ndarray]]
"""By the code of their language."""


def detector_row(model: str, clips: Clips) -> list[object]:
    """How often a Whisper names the language of a clip, and its CPU seconds for each of audio."""
    detector, activity, job = open_recogniser(model), VoiceActivity(), Job()
    windows = [
        (code, x) for code in clips for clip in clips[code] for x in pack(activity.scan([clip]), 30)
    ]
    start = time.thread_time()
    found = [
        (code, vote([Evidence.none(x).with_sound(detector, job)], CODES).code)
        for code, x in windows
    ]
    cost = (time.thread_time() - start) / sum(window.seconds for _, window in windows)
    own = [guess for code, guess in found if code in parakeet.LANGUAGES]
    astray = np.mean([guess not in parakeet.LANGUAGES for guess in own])
    return [model, f"{np.mean([x == y for x, y in found]):.0%}", f"{astray:.0%}", cost]


def choice_row(label: str, pipeline: Pipeline, clips: Clips) -> list[object]:
    """How many recordings in Parakeet's languages it gives up, and how many others it writes."""
    counts = {True: [], False: []}
    for code, own in clips.items():
        for clip in own:
            found = pipeline.transcribe(clip, speakers="off")
            left_out = any("left out" in message for message in found.warnings)
            is_known = code in parakeet.LANGUAGES
            counts[is_known].append(left_out if is_known else bool(found.words))
    return [label, *(f"{sum(own)} of {len(own)}" for own in counts.values())]


def main() -> None:
    """Print a table of the detectors, and one of the choice."""
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clips", type=int, default=6, help="of each language, from its last on")
    parser.add_argument("--detectors", nargs="*", default=["tiny", "base", "small"])
    parser.add_argument("--model", default="parakeet")
    args = parser.parse_args()
    warnings.simplefilter("ignore", AuricleWarning)

    folders = {x.name.partition("-")[0]: x for x in sorted(args.folder.iterdir()) if x.is_dir()}
    clips = {
        code: [read_audio(file) for file in recordings(folder)[-args.clips :]]
        for code, folder in folders.items()
        if code in CODES
    }
    header = ["Detector", "Right", "Parakeet's languages taken for others", "CPU s per audio s"]
    print(table(header, [detector_row(model, clips) for model in args.detectors]))
    pause, pipeline = np.zeros(SAMPLE_RATE // 2, np.float32), Pipeline(args.model, threads=1)
    joined = {
        code: [np.concatenate([y for x in own for y in (x, pause)])] for code, own in clips.items()
    }
    rows = [choice_row("Each clip", pipeline, clips), choice_row("Joined", pipeline, joined)]
    print(table(["Recordings", "In its languages, given up", "In others, written"], rows))


if __name__ == "__main__":
    main()
