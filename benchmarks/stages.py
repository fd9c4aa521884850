"""Where the CPU time of a transcript goes, and the encoder against this CPU's peak. One thread."""

import statistics
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from harness import add_folder_argument, argument_parser, profiled, recordings, table

from auricle import Pipeline
from auricle.asr.parakeet.config import SUBSAMPLING
from auricle.runtime.graph import Graph
from auricle.runtime.linear import Kernel, linear
from auricle.runtime.sessions import Session

ENCODER, REST = "Encoder", "The rest: audio, spectra, search, word times, clustering"
STAGES = {
    "places": ENCODER,
    "features": ENCODER,
    "tokens": "Decoder",
    "embedded": "Decoder",
    "cell": "Voice activity",
    "input_values": "Segmentation",
}
"""The stage of a graph, by the first of these names that is among its inputs."""
PRODUCTS = ((1536, 512, 2048), (1536, 1024, 1024), (1536, 2048, 2048))
"""The (rows, inputs, outputs) of the matrix products on which the peak is sought."""


def stage_of(arguments: Mapping[str, Any]) -> str:
    """The stage that a call of `Session.run` belongs to, from the call's arguments."""
    known = (stage for name, stage in STAGES.items() if name in arguments["inputs"])
    return next(known, "Our speaker networks")


def peak(runs: int) -> float:
    """8-bit operations a second on the fastest of the `PRODUCTS`, by the median of `runs`."""
    rng, rates = np.random.default_rng(0), []
    for rows, inputs, outputs in PRODUCTS:
        graph, weight = Graph(), rng.standard_normal((outputs, inputs), np.float32)
        given = graph.input("x", [rows, inputs])
        graph.output("y", linear(graph, given, weight, None, Kernel.TENSOR))
        session, x, times = Session(graph.serialise()), rng.random((rows, inputs), np.float32), []
        for _ in range(runs):
            start = time.thread_time()
            session.run(x=x)
            times.append(time.thread_time() - start)
        rates.append(2 * rows * inputs * outputs / statistics.median(times))
    return max(rates)


@cache
def byte_weights(graph: Path) -> int:
    """How many 8-bit weights a graph has."""
    tensors = onnx.load(graph, load_external_data=False).graph.initializer
    return sum(np.prod(x.dims) for x in tensors if x.data_type == onnx.TensorProto.INT8)


def main() -> None:
    """Transcribe while timing each run of a graph, and print each stage's share."""
    parser = argument_parser(__doc__)
    add_folder_argument(parser)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--diarizer", default="segmentation")
    parser.add_argument("--runs", type=int, default=21, help="of each product, for the peak")
    args = parser.parse_args()
    files = recordings(args.folder)
    pipeline, passes = Pipeline(args.model, diarizer=args.diarizer, threads=1), []
    pipeline.transcribe(files[0])  # It opens the graphs.

    def noted(arguments: Mapping[str, Any]) -> str:
        if (stage := stage_of(arguments)) == ENCODER:
            inputs = arguments["inputs"]
            rows = (
                inputs["places"].size
                if "places" in inputs
                else len(inputs["features"]) / SUBSAMPLING
            )
            passes.append((arguments["self"].graph, rows))
        return stage

    with profiled([Session.run], noted) as calls:
        start = time.thread_time()
        duration = sum(pipeline.transcribe(file).duration for file in files)
        total = time.thread_time() - start
    spent = {stage: sum(seconds) for stage, seconds in calls.items()}
    spent[REST] = total - sum(spent.values())
    rows = [
        [stage, spent[stage] / duration, f"{spent[stage] / total:.0%}"]
        for stage in sorted(spent, key=spent.get, reverse=True)
    ]
    print(f"{duration:.0f} s of audio in {total:.1f} CPU seconds\n")
    print(table(["Stage", "CPU s per audio s", "Share"], rows))
    work = sum(2 * byte_weights(graph) * frames for graph, frames in passes) / duration
    rate = peak(args.runs)
    print(f"the encoder's 8-bit products: {work / 1e9:.2f} G operations per audio s")
    print(f"at the peak of {rate / 1e9:.0f} G a second: {work / rate:.3f} CPU s per audio s")


if __name__ == "__main__":
    main()
