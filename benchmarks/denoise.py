"""The denoisers on a folder with `clean` and `noisy` files of the same names: quality and cost.

The official VoiceBank-DEMAND test set works once its two folders are named so. Needs the
`benchmark` extra.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import AUDIO, cost

from auricle import Denoiser, StreamingDenoiser
from auricle.audio.recording import open_recording
from auricle.audio.resampling import resample
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.writing import write_audio
from auricle.base.arrays import Floats
from auricle.evaluation.quality import METRICS, pesq, scores
from auricle.lab.studies.tables import table


def read(path: Path) -> Floats:
    """The first channel at 16 kHz. Unlike the recogniser's input, it keeps any DC offset."""
    with open_recording(path) as recording:
        rate = recording.layout()[0]
        blocks = (block[:, 0] for block in recording.unmixed())
        return np.concatenate(list(resample(blocks, rate, SAMPLE_RATE)))


def mean_scores(clean: list[Floats], processed: list[Floats]) -> list[float]:
    return np.mean(
        [list(scores(*pair).values()) for pair in zip(clean, processed, strict=True)], 0
    ).tolist()


def mean_pesq(clean: list[Floats], processed: list[Floats]) -> float:
    return float(np.mean([pesq(*pair) for pair in zip(clean, processed, strict=True)]))


def quality(denoisers: dict[str, Denoiser], clean: list[Floats], noisy: list[Floats]) -> str:
    rows: list[list[str | float]] = [["unprocessed", *mean_scores(clean, noisy), "", ""]]
    ends = np.cumsum([len(clip) for clip in noisy])[:-1]
    for name, denoiser in denoisers.items():
        apart, untouched = (
            [denoiser.denoise(x).samples for x in clips] for clips in (noisy, clean)
        )
        joined = np.split(denoiser.denoise(np.concatenate(noisy)).samples, ends)
        others = [mean_pesq(clean, joined), mean_pesq(clean, untouched)]
        rows.append([name, *mean_scores(clean, apart), *others])
    names = [name.upper().replace("_", "-") for name in METRICS]
    return table(["Model", *names, "PESQ, joined", "PESQ, clean in"], rows)


def costs(flags: dict[str, list[str]], speech: Floats, minutes: list[int]) -> str:
    """The whole command on one thread, start-up and files included."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "noisy.wav")
        for length, rate, channels in [
            *((n, SAMPLE_RATE, 1) for n in minutes),
            (minutes[0], 48_000, 2),
        ]:
            minute = np.resize(speech, 60 * SAMPLE_RATE)
            minute = np.concatenate(list(resample([minute], SAMPLE_RATE, rate)))
            write_audio(
                source, [np.repeat(minute[:, None], channels, 1)] * length, rate, channels, "int16"
            )
            for name, chosen in flags.items():
                command = [sys.executable, "-m", "auricle", "denoise", str(source), *chosen]
                wall, _, memory = cost([*command, "--threads", "1", "-o", f"{scratch}/{name}"])
                kind = f"{length} min, {rate // 1000} kHz, {channels} ch"
                rows.append(
                    [name, kind, f"{wall:.1f} s", f"{60 * length / wall:.0f}x", f"{memory:.0f} MB"]
                )
    return table(["Model", "Input", "Wall time", "Real time", "Peak memory"], rows)


def live_load(speech: Floats) -> float:
    """The share of one core that blocks of 10 ms take."""
    live, start = StreamingDenoiser(), time.process_time()
    for block in np.resize(speech, (6000, SAMPLE_RATE // 100)):
        live.process(block)
    return (time.process_time() - start) / 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, nargs="?", help="default: $AURICLE_DATA/voicebank-eighth"
    )
    parser.add_argument("--model", type=Path, help="instead of the two shipped ones")
    parser.add_argument("--only", choices=["quality", "cost"])
    parser.add_argument("--minutes", type=int, nargs="+", default=[10, 60], help="for the cost")
    args = parser.parse_args()
    folder = args.folder or Path(os.environ.get("AURICLE_DATA", ".")) / "voicebank-eighth"
    names = sorted(path.name for path in (folder / "clean").glob("*") if path.suffix in AUDIO)
    if not names:
        parser.error(f"no recordings in {folder / 'clean'}")
    clean, noisy = ([read(folder / kind / name) for name in names] for kind in ("clean", "noisy"))

    if args.model:
        denoisers, flags = {"own": Denoiser(args.model)}, {"own": ["--model", str(args.model)]}
    else:
        denoisers = {"offline": Denoiser(), "causal": Denoiser(causal=True)}
        flags = {"offline": [], "causal": ["--causal"]}
    if args.only != "cost":
        print(f"{len(names)} pairs\n\n{quality(denoisers, clean, noisy)}", flush=True)
    if args.only != "quality":
        print(costs(flags, np.concatenate(noisy), args.minutes))
        print(f"Live, in blocks of 10 ms: {live_load(np.concatenate(noisy)):.0%} of one core")


if __name__ == "__main__":
    main()
