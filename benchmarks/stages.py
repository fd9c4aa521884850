"""Where the CPU time of a transcript goes, and the encoder against this CPU's peak. One thread."""

import argparse
import statistics
import time
from collections import Counter

import numpy as np
from measuring import add_folder, recordings

from auricle import Pipeline
from auricle.asr.whisper.config import ENCODER_FRAMES
from auricle.asr.whisper.model import Whisper
from auricle.runtime.graph import Graph
from auricle.runtime.linear import Kernel, linear
from auricle.runtime.sessions import Session

FRONT, BACK = "Encoder: convolutions and first layer", "Encoder: other layers"
# Each graph is known by an input of its own.
STAGES = {"mel": FRONT, "cell": "Voice activity", "positions": "Decoder", "hidden": BACK}


def peak(kernel: Kernel) -> float:
    """Operations a second on a large product with packed weights, at the best of some shapes."""
    rng, rates = np.random.default_rng(0), []
    for rows, inputs, outputs in ((1536, 512, 2048), (1536, 1024, 1024), (1536, 2048, 2048)):
        graph, weight = Graph(), rng.standard_normal((outputs, inputs), np.float32)
        graph.output("y", linear(graph, graph.input("x", [rows, inputs]), weight, None, kernel))
        session, x, times = Session(graph.serialise()), rng.random((rows, inputs), np.float32), []
        for _ in range(21):
            start = time.thread_time()
            session.run(x=x)
            times.append(time.thread_time() - start)
        rates.append(2 * rows * inputs * outputs / statistics.median(times))
    return max(rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder(parser)
    parser.add_argument("--model", default="base")
    args = parser.parse_args()
    pipeline, spent, calls, run = Pipeline(args.model, threads=1), Counter(), Counter(), Session.run

    def timed(session, **inputs):
        stage = next((STAGES[x] for x in STAGES if x in inputs), "Speaker and timbre networks")
        start, outputs = time.thread_time(), run(session, **inputs)
        spent[stage] += time.thread_time() - start
        calls[stage] += 1
        return outputs

    pipeline.prepare()
    Session.run, start = timed, time.thread_time()
    seconds = sum(pipeline.transcribe(file).duration for file in recordings(args.folder))
    total, Session.run = time.thread_time() - start, run
    spent["The rest: audio, spectra, search, word times, clustering"] = total - spent.total()
    print(f"{seconds:.0f} s of audio in {total:.1f} CPU seconds, {calls[BACK]} encoder passes\n")
    print("| Stage | Share |\n|---|---|")
    for stage, taken in spent.most_common():
        print(f"| {stage} | {taken / total:.0%} |")

    config, frames = Whisper(args.model).config, ENCODER_FRAMES
    whole = 2 * frames * 12 * config.width**2 * config.encoder_layers
    floating = 4 * frames**2 * config.width * config.encoder_layers
    floating += 2 * frames * 3 * config.width * (2 * config.mel_bands + config.width)
    taken = spent[FRONT] / calls[FRONT] + spent[BACK] / calls[BACK]
    whole_peak, float_peak = peak(Kernel.TENSOR), peak(Kernel.FLOAT)
    print(
        f"\npeak: int8 {whole_peak / 1e9:.0f}, float32 {float_peak / 1e9:.0f} G operations a second"
    )
    print(
        f"a window: {whole / 1e9:.1f} G in int8, {floating / 1e9:.1f} G in float32, {taken:.3f} s"
    )
    print(f"of the int8 peak: {(whole + floating) / whole_peak / taken:.0%}")
    print(f"of each part's own peak: {(whole / whole_peak + floating / float_peak) / taken:.0%}")


if __name__ == "__main__":
    main()
