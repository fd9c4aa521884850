"""The word errors of a model on each test set, with intervals. No language is given.

    read, real   the conversations that have words, after Whisper's English normaliser
    fleurs       its German and Spanish clips, each alone, after the basic normaliser
    joined       those clips in turn, as one file

An interval holds the middle 95% of the WERs of sets that are drawn again from the reference's words
in runs of 20, as errors come in bursts.
"""

import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from harness import (
    AURICLE,
    SAMPLE_RATE,
    add_folder_argument,
    argument_parser,
    process_cost,
    recordings,
    reference_text,
    table,
    write_wav,
)
from rapidfuzz.distance import Levenshtein

from auricle import Pipeline, Transcript
from auricle.audio.recording import read_audio
from auricle.evaluation.normalisers import TextNormaliser

SETS = ("read", "real", "fleurs", "joined")
RUN_WORDS, DRAWS = 20, 2000
PAUSE_SECONDS = 0.5


def recordings_of(name: str, data: Path, scratch: Path) -> dict[Path, str]:
    """Each recording of a set with its text."""
    if name in ("read", "real"):
        files = recordings(data / "conversations" / name)
        return {x: reference_text(x) for x in files if x.with_suffix(".stm").exists()}
    pairs = zip(*(sorted((data / "fleurs").glob(f"{x}-*.ogg")) for x in ("de", "es")), strict=True)
    clips = {x: x.with_suffix(".txt").read_text("utf-8") for x in chain.from_iterable(pairs)}
    if name == "fleurs":
        return clips
    pause = np.zeros(int(PAUSE_SECONDS * SAMPLE_RATE))
    samples = np.concatenate([part for clip in clips for part in (read_audio(clip), pause)])
    return {write_wav(scratch / "joined.wav", samples): " ".join(clips.values())}


def runs_of_errors(reference: list[str], found: list[str]) -> Iterator[tuple[int, int]]:
    """The errors and the words in each run of the reference's words."""
    errors = np.zeros(len(reference))
    for edit in Levenshtein.editops(reference, found):
        errors[min(edit.src_pos, len(reference) - 1)] += 1
    for start in range(0, len(reference), RUN_WORDS):
        yield int((run := errors[start : start + RUN_WORDS]).sum()), len(run)


def wer_cell(pairs: list[tuple[str, str]], normaliser: TextNormaliser) -> str:
    """The pooled WER in percent, and its interval."""
    texts = ([normaliser.words(text) for text in pair] for pair in pairs)
    runs = np.array([run for pair in texts for run in runs_of_errors(*pair)])
    drawn = runs[np.random.default_rng(0).integers(len(runs), size=(DRAWS, len(runs)))].sum(axis=1)
    low, high = 100 * np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    return f"{100 * runs[:, 0].sum() / runs[:, 1].sum():.1f} ({low:.1f} to {high:.1f})"


def main() -> None:
    """Run the command once for each model and set, and print a row for each model."""
    parser = argument_parser(__doc__)
    add_folder_argument(parser, "")
    parser.add_argument("--models", nargs="+", default=["auto"])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, model in enumerate(args.models):
            Pipeline(model).prepare()
            cells, costs = [], []
            for name in args.sets:
                texts = recordings_of(name, args.folder, Path(scratch))
                output = Path(scratch, f"{number}-{name}")
                options = ["--model", model, "--threads", args.threads, "-f", "json", "-o", output]
                costs.append(process_cost(*AURICLE, "transcribe", "-q", *options, *texts))
                found = (Transcript.load(output / f"{file.stem}.json").text for file in texts)
                normaliser = TextNormaliser("english" if name in ("read", "real") else "basic")
                cells.append(wer_cell(list(zip(texts.values(), found, strict=True)), normaliser))
                print(model, name, cells[-1], costs[-1], file=sys.stderr)
            peak = max(cost.peak_megabytes for cost in costs)
            rows.append([model, *cells, f"{costs[0].wall_seconds:.0f} s", f"{peak:,.0f} MB"])
    print(table(["Model", *args.sets, f"Time for {args.sets[0]}", "Peak memory"], rows))


if __name__ == "__main__":
    main()
