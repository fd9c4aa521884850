"""The words that a model writes for recordings of noise and music, all joined into one.

Recordings are left out whose names show that they hold voices. Half of the others, chosen by their
names, served to set the guards' thresholds; `--tuning` takes those.
"""

import warnings
import zlib
from pathlib import Path

import numpy as np
from harness import SAMPLE_RATE, argument_parser

from auricle import AuricleWarning, Pipeline
from auricle.audio.recording import read_audio

VOICES = (
    *("cafe", "church", "coffee", "crowd", "Fishin", "library", "office", "restaurant", "subway"),
    *("supermarket", "temple", "Baby_cry", "Person_sneeze", "dude_miaowing"),
)


def main() -> None:
    """Print the length of the recording, and every word that it gets."""
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--tuning", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore", AuricleWarning)

    paths = (x for x in sorted(args.folder.rglob("*")) if x.suffix in (".wav", ".ogg", ".mp3"))
    names = [path.relative_to(args.folder).as_posix() for path in paths]
    chosen = [x for x in names if zlib.crc32(x.encode()) % 2 == args.tuning]
    files = [args.folder / x for x in chosen if not any(word in x for word in VOICES)]
    samples = np.concatenate([read_audio(file) for file in files])
    found = Pipeline(args.model).transcribe(samples, speakers="off")
    minutes = len(samples) / SAMPLE_RATE / 60
    print(
        f"{len(found.words)} words in {minutes:.0f} minutes from {len(files)} files: {found.text}"
    )


if __name__ == "__main__":
    main()
