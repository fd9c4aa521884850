"""CREMA-D's high-intensity clips: what the denoisers take off them, and whether they get words.

Needs the `benchmark` extra.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np

from auricle import AuricleWarning, Denoiser, Pipeline
from auricle.audio.recording import read_audio
from auricle.base.arrays import Floats
from auricle.evaluation.words import word_errors
from auricle.lab.corpora.labelled import load
from auricle.lab.studies.tables import table

SENTENCE = "It's eleven o'clock."
RAISED = ("angry", "fear", "happy")
MOST_LOSS_DB = 3
FRAME, PAUSE_SHARE = 512, 0.25


def energy(samples: Floats) -> float:
    return float(np.square(samples).sum())


def voice_energy(samples: Floats) -> float:
    """Less that of the room's steady background, which the quietest frames show."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    spectra = np.abs(np.fft.rfft(frames * np.hanning(FRAME))) ** 2
    totals = spectra.sum(axis=1)
    background = spectra[totals <= np.quantile(totals, PAUSE_SHARE)].mean(axis=0)
    # Noise alone passes ten times its mean in one cell of 20,000.
    return float((spectra - background)[spectra > 10 * background].sum())


def losses(denoisers: dict[str, Denoiser], groups: dict[str, list[Floats]]) -> str:
    rows = []
    for name, denoiser in denoisers.items():
        for group, clips in groups.items():
            pairs, cells = [(clip, denoiser.denoise(clip).samples) for clip in clips], []
            for measure in (energy, voice_energy):
                lost = np.array([10 * np.log10(measure(a) / measure(b)) for a, b in pairs])
                cells += [f"{(lost > MOST_LOSS_DB).sum()} of {len(lost)}", f"{lost.max():.1f} dB"]
            rows.append([name, group, *cells])
    return table(["Model", "Clips", "Lose over 3 dB", "Most", "The voice alone", "Most"], rows)


def words(groups: dict[str, list[Floats]], threads: int | None) -> str:
    pipeline, rows = Pipeline(threads=threads), []
    warnings.simplefilter("ignore", AuricleWarning)
    for group, clips in groups.items():
        texts = [pipeline.transcribe(clip, speakers="off").text for clip in clips]
        rate = word_errors([SENTENCE] * len(texts), texts, "english").rate
        rows.append([group, f"{texts.count('')} of {len(texts)}", f"{100 * rate:.1f}"])
    return table(["Clips", "No words", "WER"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="CREMA-D as it is downloaded")
    parser.add_argument("--part", choices=["train", "valid", "test"], default="test")
    parser.add_argument("--model", type=Path, help="a denoiser, instead of the two shipped ones")
    parser.add_argument("--only", choices=["denoise", "words"])
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    groups: dict[str, list[Floats]] = {"raised": [], "sad or disgusted": []}
    for item in getattr(load("crema-d", args.corpus), args.part):
        if Path(item.path).stem.endswith("_HI"):
            group = "raised" if item.label in RAISED else "sad or disgusted"
            groups[group].append(read_audio(item.path))
    if args.only != "words":
        shipped = {"offline": Denoiser(), "causal": Denoiser(causal=True)}
        print(losses({"own": Denoiser(args.model)} if args.model else shipped, groups), flush=True)
    if args.only != "denoise":
        print(words(groups, args.threads))


if __name__ == "__main__":
    main()
