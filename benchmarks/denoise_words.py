"""Word errors at several SNRs, with and without `transcribe --denoise`.

    python benchmarks/denoise_words.py tune CORPORA     tuning speakers and noises, many strengths
    python benchmarks/denoise_words.py test DATA        the test recordings, the shipped strength

The test adds DEMAND's noise, which is the difference of each pair in DATA/voicebank-eighth, to the
dry files of DATA/conversations/read. Needs the `benchmark` extra.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from denoise import read
from measuring import LISTS, stm_text

from auricle import Pipeline
from auricle.audio.recording import read_audio
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.evaluation.words import word_errors
from auricle.lab.corpora.clips import load_clips
from auricle.lab.corpora.folders import part_of
from auricle.lab.corpora.librispeech import load_voices
from auricle.lab.corpora.lists import locate, read_list
from auricle.lab.studies.tables import table
from auricle.options import RECOGNITION_STRENGTH

Case = tuple[Floats, Floats, str]
"""Speech, a noise of the same length and level, and the words."""

TUNING_STRENGTHS = (0, 0.25, 0.5, 0.7, 0.85, 1)


def matched(noise: Floats, speech: Floats) -> Floats:
    noise = np.resize(noise, len(speech))
    return noise * (speech.std() / noise.std())


def tuning_cases(corpora: Path) -> Iterator[Case]:
    """Up to 28 s of each tuning reader, each in another of the longer tuning noises."""
    names = (LISTS / "tuning-speakers.txt").read_text().split()
    readers = [name.partition("/")[2] for name in names if name.startswith("librispeech/")]
    paths = locate(part_of(read_list(LISTS / "noise.tsv"), tuning=True), corpora)
    noises = [x for x in load_clips(paths, mark_speech=False) if len(x.stored) > 20 * SAMPLE_RATE]
    for number, clips in enumerate(load_voices(corpora / "librispeech", readers).values()):
        fitting = np.cumsum([len(clip.stored) for clip in clips]).searchsorted(28 * SAMPLE_RATE)
        clips = clips[: max(fitting, 1)]
        speech = np.concatenate([clip.samples() for clip in clips])
        noise = noises[number % len(noises)].samples(0, len(speech))
        yield speech, matched(noise, speech), " ".join(clip.text for clip in clips)


def test_cases(data: Path) -> Iterator[Case]:
    pairs = data / "voicebank-eighth"
    noises = [read(x) - read(pairs / "clean" / x.name) for x in sorted((pairs / "noisy").iterdir())]
    rng = np.random.default_rng(0)
    for path in sorted((data / "conversations" / "read").glob("*-dry.opus")):
        noise = np.concatenate([noises[i] / noises[i].std() for i in rng.permutation(len(noises))])
        speech = read_audio(path)
        yield speech, matched(noise, speech), stm_text(path.with_suffix(".stm"))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=["tune", "test"])
    parser.add_argument("source", type=Path)
    parser.add_argument("--snrs", type=float, nargs="+", help="in dB; inf adds no noise")
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    tuning = args.kind == "tune"
    cases = list(tuning_cases(args.source) if tuning else test_cases(args.source))
    strengths = TUNING_STRENGTHS if tuning else (0, RECOGNITION_STRENGTH)
    pipeline, references = Pipeline(threads=args.threads), [text for *_, text in cases]

    def error_rate(snrs: list[float], strength: float) -> float:
        """The cases take the SNRs in turn."""
        texts = [
            pipeline.transcribe(
                speech + noise * 10 ** (-snrs[number % len(snrs)] / 20),
                denoise=strength,
                language="en",
                speakers="off",
            ).text
            for number, (speech, noise, _) in enumerate(cases)
        ]
        return 100 * word_errors(references, texts, "english").rate

    snrs = args.snrs or ([-5, 0, 5, 10] if tuning else [np.inf, 10, 5, 0, -5])
    rows = [
        [", ".join(f"{snr:g}" for snr in part), *(error_rate(part, x) for x in strengths)]
        for part in ([snrs] if tuning else [[snr] for snr in snrs])
    ]
    print(f"{sum(len(text.split()) for text in references)} words\n")
    print(table(["SNR in dB", *(f"Strength {strength}" for strength in strengths)], rows, digits=1))


if __name__ == "__main__":
    main()
