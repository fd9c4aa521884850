"""Cut real recordings and their true turns into excerpts, to fit the clustering on.

A little real talk then stands for many lengths and channels. The same seed gives the same files.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from harness import SAMPLE_RATE, argument_parser, read_turns, recordings
from simulate import save

from auricle import Turn
from auricle.audio.recording import read_audio
from auricle.lab.conversations import Conversation, Style, recorded
from auricle.lab.corpora.material import Material

CHANNELS = {
    "telephone": Style(room=0, noise=0, telephone=1, codec=0.3, colour=2),
    "room": Style(room=1, noise=1, snr=(15, 30), colour=2),
}


def turns_between(turns: Sequence[Turn], start: float, end: float) -> list[Turn]:
    """What lies of the turns between two times, with the first of them as zero."""
    return [
        Turn(max(turn.start, start) - start, min(turn.end, end) - start, turn.speaker)
        for turn in turns
        if start < turn.end and turn.start < end
    ]


def main() -> None:
    """Write the excerpts as STEM-0.wav, STEM-1.wav and so on, each with its turns."""
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path, help="recordings, each with an .rttm beside it")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=np.inf, help="about; default: whole")
    parser.add_argument("--through", choices=CHANNELS, help="drawn anew for each excerpt")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    args.output.mkdir(parents=True, exist_ok=True)
    for file in recordings(args.folder):
        whole, turns = read_audio(file), read_turns(file)
        count = max(round(len(whole) / SAMPLE_RATE / args.seconds), 1)
        for index, (first, end) in enumerate(pairwise(np.linspace(0, len(whole), count + 1))):
            samples = whole[int(first) : int(end)]
            if args.through:
                samples = recorded(rng, samples, CHANNELS[args.through], Material({}, [], []))
            if own := turns_between(turns, first / SAMPLE_RATE, end / SAMPLE_RATE):
                stem = args.output / f"{file.stem}-{index}"
                save(Conversation(samples, own, []), stem, SAMPLE_RATE)


if __name__ == "__main__":
    main()
