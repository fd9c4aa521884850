"""Where the errors in speakers are: Auricle as it is, and with an oracle in place of each part.

Each recording has an .rttm beside it, and an .stm if its words are known. The last column is the
share of rightly recognised words that stand under the wrong speaker.

    True count       the number of speakers is given
    True segments    the reference says who speaks in each chunk of 10 s, in the segmenter's place
    True vectors     each span's embedding says exactly who speaks in it
    True clusters    each span goes to the speaker who talks most in it
    True turns       the words are shared out by the reference's own turns
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import jiwer
import numpy as np
from harness import (
    SAMPLE_RATE,
    SPEAKER_COLUMNS,
    add_folder_argument,
    argument_parser,
    read_turns,
    recordings,
    speaker_cells,
    table,
)
from scipy.optimize import linear_sum_assignment

from auricle import Pipeline, Turn, Word
from auricle.asr.registry import open_encoder
from auricle.audio.activity import FRAME_SECONDS, VoiceActivity
from auricle.audio.recording import read_audio
from auricle.audio.windows import Window, pack
from auricle.base.arrays import unit
from auricle.diarization.attribution import SpeakerAttribution
from auricle.diarization.chunks import Chunk, find_segments
from auricle.diarization.diarizer import ClusteringDiarizer
from auricle.diarization.protocols import Diarization, Diarizer
from auricle.diarization.spans import Span
from auricle.diarization.turns import span_turns
from auricle.diarization.word_speakers import word_speakers
from auricle.errors import Warnings
from auricle.formats import stm
from auricle.lab.calibration import seconds_by_speaker
from auricle.options import SpeakerCount, resolve_model
from auricle.pipeline.speaker_models import SpeakerModels
from auricle.runtime.workers import Job

CHUNK_FRAMES, STEP_FRAMES = 312, 78
"""10 s and 2.5 s."""


class Talk(NamedTuple):
    """A recording with its references."""

    samples: np.ndarray
    turns: list[Turn]
    said: list[tuple[str, str]]
    """The text and the speaker of each utterance, by their start. Empty without an .stm file."""


@dataclass(frozen=True)
class TrueClusters(ClusteringDiarizer):
    """A diarizer whose clustering is an oracle."""

    reference: Sequence[Turn]

    def diarize(self, spans: Sequence[Span], count: SpeakerCount) -> Diarization:
        """Each span goes to whoever talks most in it."""
        owners = seconds_by_speaker(spans, self.reference).argmax(axis=1)
        labels = np.unique(owners, return_inverse=True)[1].tolist()
        return Diarization(self.segmenter.turns(spans, labels), {})


@dataclass(frozen=True)
class TrueSegmenter:
    """A segmenter whose network is an oracle. It sees what the speech detector lets through."""

    reference: Sequence[Turn]
    turns = staticmethod(span_turns)

    def segment(self, window: Window, *_: object) -> list:
        """The segments that chunks without any error give."""
        names = sorted({turn.speaker for turn in self.reference})
        times, true = (
            (window.indices + 0.5) * FRAME_SECONDS,
            np.zeros((len(window), len(names)), bool),
        )
        for turn in self.reference:
            true[slice(*times.searchsorted([turn.start, turn.end])), names.index(turn.speaker)] = 1
        starts = range(0, max(len(window) - CHUNK_FRAMES, 0) + STEP_FRAMES, STEP_FRAMES)
        return find_segments(window, [Chunk(x, true[x : x + CHUNK_FRAMES]) for x in starts])


def read_talk(file: Path) -> Talk:
    """A recording, with the references beside it."""
    texts = file.with_suffix(".stm")
    parts = [x for part in stm.read(texts).values() for x in part] if texts.exists() else []
    said = [(x.text, x.speaker) for x in sorted(parts, key=lambda part: part.start)]
    return Talk(read_audio(file), read_turns(file), said)


def joined(talks: Sequence[Talk]) -> Talk:
    """The recordings end to end. A name stands for the same person in all of them."""
    starts = np.cumsum([0, *(len(talk.samples) / SAMPLE_RATE for talk in talks)])
    turns = [
        Turn(turn.start + by, turn.end + by, turn.speaker)
        for talk, by in zip(talks, starts, strict=False)
        for turn in talk.turns
    ]
    samples = np.concatenate([talk.samples for talk in talks])
    return Talk(samples, turns, [part for talk in talks for part in talk.said])


def systems(
    talk: Talk, diarizer: ClusteringDiarizer, words: list[Word]
) -> Iterator[tuple[str, list[Word], list[Turn]]]:
    """The name of each row, with its words and turns for one recording."""
    windows = list(pack(VoiceActivity().scan([talk.samples]), diarizer.window_seconds))

    def heard(chosen: Diarizer) -> list[Span]:
        return [span for window in windows for span in chosen.spans(window, Job())]

    def result(chosen: Diarizer, spans: list[Span], count: object = "auto") -> tuple:
        speakers = SpeakerAttribution(chosen, SpeakerCount.parse(count), [])
        speakers.add(None, spans, words)
        return speakers.finish(Warnings())

    spans, true_segments = heard(diarizer), replace(diarizer, segmenter=TrueSegmenter(talk.turns))
    shares = seconds_by_speaker(spans, talk.turns) + 1e-6
    true_vectors = [replace(x, vector=unit(row)) for x, row in zip(spans, shares, strict=True)]
    turns = sorted(talk.turns, key=lambda turn: turn.start)
    labels = word_speakers(words, turns)
    yield "As it is", *result(diarizer, spans)
    yield "True count", *result(diarizer, spans, shares.shape[1])
    yield "True segments", *result(true_segments, heard(true_segments))
    yield "True vectors", *result(diarizer, true_vectors)
    yield (
        "True clusters",
        *result(TrueClusters(diarizer.segmenter, diarizer.embedder, turns), spans),
    )
    yield "True turns", [replace(x, speaker=y) for x, y in zip(words, labels, strict=True)], turns


def misplaced_words(said: Sequence[tuple[str, str]], words: Sequence[Word]) -> tuple[int, int]:
    """The right words under the wrong speaker, with speakers best paired, and all right words."""
    true, found = (
        [(x, speaker) for text, speaker in side for x in re.findall(r"[\w']+", text.lower())]
        for side in (said, [(word.word, word.speaker) for word in words])
    )
    if not (true and found):
        return 0, 0
    (alignment,) = jiwer.process_words(
        *(" ".join(x for x, _ in y) for y in (true, found))
    ).alignments
    pairs = [
        (true[part.ref_start_idx + n][1], found[part.hyp_start_idx + n][1])
        for part in alignment
        for n in range((part.ref_end_idx - part.ref_start_idx) * (part.type == "equal"))
    ]
    rows, columns = (np.unique([x[n] for x in pairs], return_inverse=True)[1] for n in range(2))
    counts = np.zeros((len(set(rows)), len(set(columns))), int)
    np.add.at(counts, (rows, columns), 1)
    return len(pairs) - counts[linear_sum_assignment(counts, maximize=True)].sum(), len(pairs)


def main() -> None:
    """Print a row for the diarizer as it is, and one for each oracle."""
    parser = argument_parser(__doc__)
    add_folder_argument(parser)
    parser.add_argument("--model", default="auto", help="for the words; off leaves them out")
    parser.add_argument("--diarizer", choices=["segmentation", "slow-head"])
    parser.add_argument("--speaker-model", type=Path)
    parser.add_argument("--speaker-network", type=Path)
    parser.add_argument("--joined", action="store_true", help="all the recordings as one")
    args = parser.parse_args()
    chosen = {x: getattr(args, x) for x in ("diarizer", "speaker_model", "speaker_network")}
    diarizer = SpeakerModels(resolve_model(chosen), 1, open_encoder).for_files
    pipeline = None if args.model == "off" else Pipeline(args.model)
    talks = map(read_talk, recordings(args.folder))

    true, found, counts = [], defaultdict(list), defaultdict(lambda: np.zeros(2, int))
    for talk in [joined(list(talks))] if args.joined else talks:
        words = (
            pipeline.transcribe(talk.samples, speakers="off").words
            if pipeline and talk.said
            else []
        )
        true.append(talk.turns)
        for name, named, turns in systems(talk, diarizer, words):
            found[name].append(turns)
            counts[name] += misplaced_words(talk.said, named)
    rows = [
        [name, *speaker_cells(true, found[name]), f"{wrong / right:.1%}" if right else ""]
        for name, (wrong, right) in counts.items()
    ]
    print(table(["", *SPEAKER_COLUMNS, "Words misplaced"], rows))


if __name__ == "__main__":
    main()
