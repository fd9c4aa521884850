"""Word errors at several SNRs, with and without `transcribe --denoise`.

    python benchmarks/denoise_words.py tune CORPORA     tuning speakers and noises, many strengths
    python benchmarks/denoise_words.py test DATA        the test recordings, the shipped strength

The test adds DEMAND's noise, which is the difference of each pair in DATA/voicebank-eighth, to the
dry files of DATA/conversations/read. Needs the `benchmark` extra.
"""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import (
    SAMPLE_RATE,
    add_lists_argument,
    argument_parser,
    read_first_channel,
    recordings,
    reference_text,
    table,
    tuning_readers,
)

from auricle import Pipeline
from auricle.audio.recording import read_audio
from auricle.evaluation.words import word_errors
from auricle.lab.corpora.librispeech import load_voices
from auricle.lab.corpora.material import listed_sounds

TUNING_STRENGTHS = (0, 0.25, 0.5, 0.7, 0.85, 1)
TUNING_SNRS, TEST_SNRS = (-5, 0, 5, 10), (np.inf, 10, 5, 0, -5)
MOST_SPEECH_SECONDS, FEWEST_NOISE_SECONDS = 28, 20


class Case(NamedTuple):
    """Speech and a noise, both (samples,) at 16 kHz, and the words that are said."""

    speech: np.ndarray
    noise: np.ndarray
    text: str

    def mixed(self, snr: float) -> np.ndarray:
        """The speech with the noise `snr` dB below it. The noise is cut or repeated to fit."""
        noise = np.resize(self.noise, len(self.speech))
        return self.speech + noise * (self.speech.std() / noise.std()) * 10 ** (-snr / 20)


def tuning_cases(corpora: Path, lists: Path) -> Iterator[Case]:
    """Up to 28 s of each tuning reader, each in another of the longer tuning noises."""
    noises = listed_sounds(lists / "noise.tsv", corpora, tuning=True)
    noises = [clip for clip in noises if len(clip.stored) > FEWEST_NOISE_SECONDS * SAMPLE_RATE]
    voices = load_voices(corpora / "librispeech", tuning_readers(lists))
    for number, clips in enumerate(voices.values()):
        ends = np.cumsum([len(clip.stored) for clip in clips])
        clips = clips[: max(ends.searchsorted(MOST_SPEECH_SECONDS * SAMPLE_RATE), 1)]
        speech = np.concatenate([clip.samples() for clip in clips])
        noise = noises[number % len(noises)].samples(0, len(speech))
        yield Case(speech, noise, " ".join(clip.text for clip in clips))


def test_cases(data: Path) -> Iterator[Case]:
    """Each dry conversation, with all of DEMAND's noises at one level and in a random order."""
    pairs, rng = data / "voicebank-eighth", np.random.default_rng(0)
    noises = [
        read_first_channel(path) - read_first_channel(pairs / "clean" / path.name)
        for path in recordings(pairs / "noisy")
    ]
    for path in recordings(data / "conversations" / "read"):
        if path.stem.endswith("-dry"):
            shuffled = [noises[index] for index in rng.permutation(len(noises))]
            noise = np.concatenate([part / part.std() for part in shuffled])
            yield Case(read_audio(path), noise, reference_text(path))


def error_rate(pipeline: Pipeline, cases: list[Case], snrs: list[float], denoise: float) -> float:
    """The pooled WER in percent with this `denoise` option. The cases take the SNRs in turn."""
    texts = [
        pipeline.transcribe(case.mixed(snr), denoise=denoise, language="en", speakers="off").text
        for case, snr in zip(cases, cycle(snrs))
    ]
    return 100 * word_errors([case.text for case in cases], texts, "english").rate


def main() -> None:
    """Print the WER for each strength: over all SNRs when tuning, and else for each SNR."""
    parser = argument_parser(__doc__)
    parser.add_argument("kind", choices=["tune", "test"])
    parser.add_argument("source", type=Path)
    parser.add_argument("--snrs", type=float, nargs="+", help="in dB; inf adds no noise")
    parser.add_argument(
        "--strengths", type=float, nargs="+", default=TUNING_STRENGTHS, help="to tune among"
    )
    parser.add_argument("--threads", type=int)
    add_lists_argument(parser)
    args = parser.parse_args()
    if args.kind == "tune":
        cases, groups = list(tuning_cases(args.source, args.lists)), [args.snrs or TUNING_SNRS]
        columns = {f"Strength {strength:g}": strength for strength in args.strengths}
    else:
        cases, groups = list(test_cases(args.source)), [[snr] for snr in args.snrs or TEST_SNRS]
        columns = {"Without": False, "With `--denoise`": True}

    pipeline, rows = Pipeline("base", threads=args.threads), []
    for snrs in groups:
        rates = [error_rate(pipeline, cases, snrs, denoise) for denoise in columns.values()]
        rows.append([", ".join(f"{snr:g}" for snr in snrs), *rates])
    print(f"{sum(len(case.text.split()) for case in cases)} words\n")
    print(table(["SNR in dB", *columns], rows, digits=1))


if __name__ == "__main__":
    main()
