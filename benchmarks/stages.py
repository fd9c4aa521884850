"""Where the CPU time of a transcript goes, and the encoder against this CPU's peak. One thread."""

import statistics
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from harness import add_folder_argument, argument_parser, profiled, recordings, table

from auricle import Pipeline
from auricle.asr.registry import find_model
from auricle.runtime.graph import Graph
from auricle.runtime.linear import Kernel, linear
from auricle.runtime.sessions import Session

FRONT, BACK = "Encoder: convolutions and first layer", "Encoder: other layers"
REST = "The rest: audio, spectra, search, word times, clustering"
STAGES = {
    "mel": FRONT,
    "cell": "Voice activity",
    "positions": "Decoder",
    "hidden": BACK,
    "input_values": "Segmentation",
}
"""The stage of a graph, by the first of these names that is among its inputs."""
PRODUCTS = ((1536, 512, 2048), (1536, 1024, 1024), (1536, 2048, 2048))
"""The (rows, inputs, outputs) of the matrix products on which the peak is sought."""


def stage_of(arguments: Mapping[str, Any]) -> str:
    """The stage that a call of `Session.run` belongs to, from the call's arguments."""
    known = (stage for name, stage in STAGES.items() if name in arguments["inputs"])
    return next(known, "Timbre network")


def peak(kernel: Kernel, runs: int) -> float:
    """Operations a second on the fastest of the `PRODUCTS`, each by its median over `runs`."""
    rng, rates = np.random.default_rng(0), []
    for rows, inputs, outputs in PRODUCTS:
        graph, weight = Graph(), rng.standard_normal((outputs, inputs), np.float32)
        graph.output("y", linear(graph, graph.input("x", [rows, inputs]), weight, None, kernel))
        session, x, times = Session(graph.serialise()), rng.random((rows, inputs), np.float32), []
        for _ in range(runs):
            start = time.thread_time()
            session.run(x=x)
            times.append(time.thread_time() - start)
        rates.append(2 * rows * inputs * outputs / statistics.median(times))
    return max(rates)


def encoder_operations(config: Mapping[str, Any]) -> tuple[int, int]:
    """The operations for one window in int8 and in float32, from a Whisper's config.json.

    The linear layers run in int8, and attention and the two convolutions in float32.
    """
    frames, width = config["max_source_positions"], config["d_model"]
    linear_layers = 2 * frames * 12 * width**2 * config["encoder_layers"]
    attention = 4 * frames**2 * width * config["encoder_layers"]
    convolutions = 2 * frames * 3 * width * (2 * config["num_mel_bins"] + width)
    return linear_layers, attention + convolutions


def print_efficiency(model: str, seconds: float, runs: int) -> None:
    """Print how near the CPU's peak an encoder runs that takes `seconds` for a window."""
    int8, float32 = encoder_operations(find_model(model).json("config.json"))
    int8_peak, float32_peak = peak(Kernel.TENSOR, runs), peak(Kernel.FLOAT, runs)
    print(
        f"peak: int8 {int8_peak / 1e9:.0f}, float32 {float32_peak / 1e9:.0f} G operations a second"
    )
    print(
        f"a window: {int8 / 1e9:.1f} G in int8, {float32 / 1e9:.1f} G in float32, {seconds:.3f} s"
    )
    print(f"of the int8 peak: {(int8 + float32) / int8_peak / seconds:.0%}")
    print(f"of each part's own peak: {(int8 / int8_peak + float32 / float32_peak) / seconds:.0%}")


def main() -> None:
    """Transcribe English while timing each run of a graph, and print each stage's share."""
    parser = argument_parser(__doc__)
    add_folder_argument(parser)
    parser.add_argument("--model", default="base")
    parser.add_argument("--runs", type=int, default=21, help="of each product, for the peak")
    args = parser.parse_args()
    files, pipeline = recordings(args.folder), Pipeline(args.model, threads=1)
    pipeline.prepare()

    with profiled([Session.run], stage_of) as calls:
        start = time.thread_time()
        duration = sum(pipeline.transcribe(file, language="en").duration for file in files)
        total = time.thread_time() - start
    spent = {stage: sum(seconds) for stage, seconds in calls.items()}
    spent[REST] = total - sum(spent.values())
    passes = len(calls[BACK])
    print(f"{duration:.0f} s of audio in {total:.1f} CPU seconds, {passes} encoder passes\n")
    ordered = sorted(spent, key=spent.get, reverse=True)
    print(table(["Stage", "Share"], [[stage, f"{spent[stage] / total:.0%}"] for stage in ordered]))
    window_seconds = statistics.mean(calls[FRONT]) + statistics.mean(calls[BACK])
    print_efficiency(args.model, window_seconds, args.runs)


if __name__ == "__main__":
    main()
