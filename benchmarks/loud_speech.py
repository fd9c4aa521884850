"""CREMA-D's high-intensity clips: what the denoisers take off them, and whether they get words.

Needs the `benchmark` extra.
"""

import warnings
from pathlib import Path

import numpy as np
from harness import argument_parser, table

from auricle import AuricleWarning, Denoiser, Pipeline
from auricle.audio.recording import read_audio
from auricle.evaluation.words import word_errors
from auricle.lab.corpora.labelled import load

Groups = dict[str, list[np.ndarray]]
"""Clips of (samples,) at 16 kHz, by the kind of voice."""

SENTENCE = "It's eleven o'clock."
"""The only sentence that CREMA-D has at a high intensity."""
RAISED = ("angry", "fear", "happy")
MOST_LOSS_DB = 3
FRAME_SAMPLES = 512
PAUSE_SHARE = 0.25
"""This share of a clip's frames, the quietest, is taken to hold the background alone."""
ABOVE_BACKGROUND = 10
"""Noise alone passes ten times its mean power in one cell of a spectrogram in 20,000."""


def energy(samples: np.ndarray) -> float:
    """The sum of the squared samples."""
    return float(np.square(samples).sum())


def voice_energy(samples: np.ndarray) -> float:
    """The energy of a clip's spectrogram without that of the room's steady background."""
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    spectra = np.abs(np.fft.rfft(frames * np.hanning(FRAME_SAMPLES))) ** 2
    totals = spectra.sum(axis=1)
    background = spectra[totals <= np.quantile(totals, PAUSE_SHARE)].mean(axis=0)
    return float((spectra - background)[spectra > ABOVE_BACKGROUND * background].sum())


def loss_table(denoisers: dict[str, Denoiser], groups: Groups) -> str:
    """How many clips lose over 3 dB, and the largest loss: of all their energy, and the voice's."""
    rows = []
    for name, denoiser in denoisers.items():
        for group, clips in groups.items():
            pairs, cells = [(clip, denoiser.denoise(clip).samples) for clip in clips], []
            for measure in (energy, voice_energy):
                lost = np.array([10 * np.log10(measure(a) / measure(b)) for a, b in pairs])
                cells += [f"{(lost > MOST_LOSS_DB).sum()} of {len(lost)}", f"{lost.max():.1f} dB"]
            rows.append([name, group, *cells])
    header = ["Model", "Clips", f"Lose over {MOST_LOSS_DB} dB", "Most", "The voice alone", "Most"]
    return table(header, rows)


def word_table(pipeline: Pipeline, groups: Groups) -> str:
    """How many clips get no words at all, and the WER in percent."""
    rows = []
    for group, clips in groups.items():
        with warnings.catch_warnings(action="ignore", category=AuricleWarning):
            texts = [pipeline.transcribe(clip, speakers="off").text for clip in clips]
        rate = word_errors([SENTENCE] * len(texts), texts, "english").rate
        rows.append([group, f"{texts.count('')} of {len(texts)}", f"{100 * rate:.1f}"])
    return table(["Clips", "No words", "WER"], rows)


def main() -> None:
    """Print the table of losses, and then that of words."""
    parser = argument_parser(__doc__)
    parser.add_argument("corpus", type=Path, help="CREMA-D as it is downloaded")
    parser.add_argument("--part", choices=["train", "valid", "test"], default="test")
    parser.add_argument("--model", type=Path, help="a denoiser, instead of the two shipped ones")
    parser.add_argument("--only", choices=["denoise", "words"])
    parser.add_argument("--recogniser", default="base")
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    groups: Groups = {"raised": [], "sad or disgusted": []}
    for item in getattr(load("crema-d", args.corpus), args.part):
        if item.path.stem.endswith("_HI"):
            group = "raised" if item.label in RAISED else "sad or disgusted"
            groups[group].append(read_audio(item.path))
    if args.only != "words":
        shipped = {"offline": Denoiser(), "causal": Denoiser(causal=True)}
        denoisers = {"own": Denoiser(args.model)} if args.model else shipped
        print(loss_table(denoisers, groups), flush=True)
    if args.only != "denoise":
        print(word_table(Pipeline(args.recogniser, threads=args.threads), groups))


if __name__ == "__main__":
    main()
