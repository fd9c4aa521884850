"""The denoisers on a folder with `clean` and `noisy` files of the same names: quality and cost.

The official VoiceBank-DEMAND test set works once its two folders are named so. Needs the
`benchmark` extra.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from harness import (
    AURICLE,
    SAMPLE_RATE,
    add_folder_argument,
    argument_parser,
    process_cost,
    read_first_channel,
    recordings,
    resampled,
    table,
    write_wav,
)

from auricle import Denoiser, StreamingDenoiser
from auricle.evaluation.quality import scores

Clips = list[np.ndarray]
"""Each is (samples,) at 16 kHz."""

METRICS = ("pesq", "estoi", "csig", "cbak", "covl", "si_sdr")


def mean_scores(clean: Clips, processed: Clips, metrics: tuple[str, ...] = METRICS) -> list[float]:
    """The mean of each metric over the pairs of clips."""
    pairs = zip(clean, processed, strict=True)
    return np.mean([list(scores(*pair, metrics).values()) for pair in pairs], 0).tolist()


def quality_table(denoisers: dict[str, Denoiser], clean: Clips, noisy: Clips) -> str:
    """The metrics of clips denoised one by one; and PESQ as one file, and for clean input."""
    rows = [["unprocessed", *mean_scores(clean, noisy), "", ""]]
    ends = np.cumsum([len(clip) for clip in noisy])[:-1]
    for name, denoiser in denoisers.items():
        apart, clean_in = ([denoiser.denoise(x).samples for x in clips] for clips in (noisy, clean))
        joined = np.split(denoiser.denoise(np.concatenate(noisy)).samples, ends)
        others = [mean_scores(clean, clips, ("pesq",))[0] for clips in (joined, clean_in)]
        rows.append([name, *mean_scores(clean, apart), *others])
    names = [name.upper().replace("_", "-") for name in METRICS]
    return table(["Model", *names, "PESQ, joined", "PESQ, clean in"], rows)


def cost_table(flags: dict[str, list[object]], speech: np.ndarray, lengths: list[float]) -> str:
    """The cost of the whole command on one thread, for files of these `lengths` in minutes.

    They repeat one minute of `speech` in 16 kHz mono. The first is also run in 48 kHz stereo.
    """
    minute, rows = np.resize(speech, 60 * SAMPLE_RATE), []
    inputs = [*((minutes, SAMPLE_RATE, 1) for minutes in lengths), (lengths[0], 48_000, 2)]
    with tempfile.TemporaryDirectory() as scratch:
        for minutes, rate, channels in inputs:
            samples = np.resize(resampled(minute, SAMPLE_RATE, rate), round(60 * minutes * rate))
            source = write_wav(Path(scratch, "a.wav"), samples[:, None].repeat(channels, 1), rate)
            kind = f"{minutes:g} min, {rate // 1000} kHz, {channels} ch"
            for name, own in flags.items():
                options = [*own, "--threads", 1, "-o", Path(scratch, name)]
                wall, _, memory = process_cost(*AURICLE, "denoise", source, *options)
                speed = 60 * minutes / wall
                rows.append([name, kind, f"{wall:.1f} s", f"{speed:.0f}x", f"{memory:.0f} MB"])
    return table(["Model", "Input", "Wall time", "Real time", "Peak memory"], rows)


def streaming_load(speech: np.ndarray, seconds: int) -> float:
    """The share of one core that `StreamingDenoiser` takes for blocks of 10 ms."""
    denoiser, start = StreamingDenoiser(), time.process_time()
    for block in np.resize(speech, (100 * seconds, SAMPLE_RATE // 100)):
        denoiser.process(block)
    return (time.process_time() - start) / seconds


def main() -> None:
    """Print the table of quality, and then the costs."""
    parser = argument_parser(__doc__)
    add_folder_argument(parser, "voicebank-eighth")
    parser.add_argument("--model", type=Path, help="instead of the two shipped ones")
    parser.add_argument("--only", choices=["quality", "cost"])
    parser.add_argument("--minutes", type=float, nargs="+", default=[10, 60], help="for the cost")
    parser.add_argument("--live-seconds", type=int, default=60, help="for the cost of a stream")
    args = parser.parse_args()
    names = [path.name for path in recordings(args.folder / "clean")]
    clean, noisy = (
        [read_first_channel(args.folder / kind / name) for name in names]
        for kind in ("clean", "noisy")
    )

    if args.model:
        denoisers, flags = {"own": Denoiser(args.model)}, {"own": ["--model", args.model]}
    else:
        denoisers = {"offline": Denoiser(), "causal": Denoiser(causal=True)}
        flags = {"offline": [], "causal": ["--causal"]}
    if args.only != "cost":
        print(f"{len(names)} pairs\n\n{quality_table(denoisers, clean, noisy)}", flush=True)
    if args.only != "quality":
        speech = np.concatenate(noisy)
        print(cost_table(flags, speech, args.minutes))
        load = streaming_load(speech, args.live_seconds)
        print(f"Live, in blocks of 10 ms: {load:.0%} of one core")


if __name__ == "__main__":
    main()
