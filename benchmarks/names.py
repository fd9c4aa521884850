"""How often a stored voice names its owner, and how often a stranger gets a name.

    python benchmarks/names.py librispeech LibriSpeech/test-clean
    python benchmarks/names.py crema-d CREMA-D
    python benchmarks/names.py librispeech CORPORA/librispeech --tuning --margins 0.4 0.6 0.8

Each person is enrolled from about 15 s. Their other clips then make recordings of one speaker,
which are named from random stores: one that holds their voice, and one that does not.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import SAMPLE_RATE, add_lists_argument, argument_parser, table, tuning_readers

from auricle import Pipeline, Voice
from auricle.audio.recording import read_audio
from auricle.diarization.embedders import open_embedder
from auricle.diarization.naming import known_names
from auricle.diarization.spans import Voiceprint
from auricle.lab import augment
from auricle.lab.corpora import librispeech
from auricle.lab.corpora.labelled import load

VOICE_SECONDS, TRIAL_SECONDS = 15, (4, 15)
TRIALS, STORES = 2, 20
"""For each person and length, the recordings; and for each of those, the stores."""
SAME, ROOM, ANOTHER = "As recorded", "All in one noisy room", "Another chapter"


class Person(NamedTuple):
    """A stored voice, and what the diarizer makes of the person's other speech."""

    voice: Voice
    trials: dict[int, list[Voiceprint]]
    """By the length of the recording in seconds."""


def clips_of(corpus: str, folder: Path, tuning: bool, lists: Path) -> dict[str, list[list[Path]]]:
    """Each person's clips, by the folder that they lie in. In LibriSpeech, that is a chapter."""
    if corpus == "librispeech":
        readers = tuning_readers(lists) if tuning else None
        items = [x for x in librispeech.items(folder) if not readers or x.speaker in readers]
    else:
        items = load(corpus, folder).valid if tuning else load(corpus, folder).test
    found = defaultdict(lambda: defaultdict(list))
    for item in items:
        found[item.speaker][item.path.parent].append(item.path)
    return {name: sorted(x.values(), key=len, reverse=True) for name, x in found.items()}


def taken(paths: Iterator[Path], seconds: int) -> np.ndarray | None:
    """So many seconds from the next clips, or None if those run out."""
    samples = np.zeros(0, np.float32)
    for path in paths:
        if len(samples := np.concatenate([samples, read_audio(path)])) >= seconds * SAMPLE_RATE:
            return samples[: seconds * SAMPLE_RATE]
    return None


def people(pipeline: Pipeline, clips: dict[str, list[list[Path]]], setting: str) -> list[Person]:
    """Everyone who has enough speech for a voice. No clip is used twice."""
    rng, found = np.random.default_rng(0), []
    room = augment.draw_room(rng, [])

    def recorded(samples: np.ndarray) -> np.ndarray:
        if setting != ROOM:
            return samples
        samples = augment.Channel.draw(rng, room, 0.0, direct=(0, 6)).apply(samples)
        return samples + rng.standard_normal(len(samples), np.float32) * samples.std() / 10

    for name, sessions in clips.items():
        first, *others = (iter(rng.permutation(paths)) for paths in sessions)
        if (enrolled := taken(first, VOICE_SECONDS)) is None:
            continue
        later, trials = (
            next(iter(others), iter(())) if setting == ANOTHER else first,
            defaultdict(list),
        )
        for seconds in TRIAL_SECONDS * TRIALS:
            samples = taken(later, seconds)
            if samples is not None and (spans := pipeline.voice_spans(recorded(samples))):
                trials[seconds].append(Voiceprint.of(spans))
        found.append(Person(pipeline.enrol(name, recorded(enrolled)), trials))
    return found


def shares_named(everyone: Sequence[Person], seconds: int, size: int, margin: float) -> list[str]:
    """The share of owners who get their own name, and of strangers who get any."""
    rng, outcomes = np.random.default_rng(0), []
    for voice, trials in everyone:
        others = [person.voice for person in everyone if person.voice is not voice]
        for speech in trials[seconds] * STORES:
            store = [others[index] for index in rng.permutation(len(others))[:size]]
            owner, stranger = (
                known_names({"": speech}, x, margin) for x in ([voice, *store[1:]], store)
            )
            outcomes.append((owner.get("") == voice.name, bool(stranger)))
    return [f"{share:.1%}" for share in np.mean(outcomes, axis=0)]


def main() -> None:
    """Print a row for each setting, length of recording and size of store."""
    parser = argument_parser(__doc__)
    parser.add_argument("corpus", choices=["librispeech", "crema-d"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true", help="take the tuning speakers")
    parser.add_argument("--margins", type=float, nargs="+", help="default: the card's")
    parser.add_argument("--speaker-model", type=Path)
    add_lists_argument(parser)
    args = parser.parse_args()
    pipeline, rows = Pipeline(threads=1, speaker_model=args.speaker_model), []
    margins = args.margins or [open_embedder(args.speaker_model).calibration.name_margin]
    clips = clips_of(args.corpus, args.folder, args.tuning, args.lists)
    for setting in (SAME, ROOM, ANOTHER) if args.corpus == "librispeech" else (SAME,):
        everyone = people(pipeline, clips, setting)
        rows += (
            [setting, f"{seconds} s", size, margin, *shares_named(everyone, seconds, size, margin)]
            for seconds in TRIAL_SECONDS
            for size in sorted({1, min(20, len(everyone) - 1)})
            for margin in margins
            if any(person.trials[seconds] for person in everyone)
        )
    print(table(["Setting", "Speech", "Voices", "Margin", "Owners", "Strangers"], rows, 2))


if __name__ == "__main__":
    main()
