"""How well `align` times the lines of a script, and what it costs beside transcribing.

A recording's script is the lines of its .stm file. In the damaged one a fifth of them are left out,
and as many lines of other recordings are put in.
"""

import random
import time
import warnings
from contextlib import suppress

import numpy as np
from harness import add_folder_argument, argument_parser, recordings, table

from auricle import Pipeline, Segment, Transcript
from auricle.errors import OptionError
from auricle.formats import stm

TOLERANCE = 0.3


def line_starts(found: Transcript, lines: list[str]) -> list[float | None]:
    """When each line's first word begins, or None if the line was taken for unsaid."""
    words = [None if x.is_unspoken else word.start for x in found.segments for word in x.words]
    firsts = np.cumsum([0, *(len(line.split()) for line in lines[:-1])])
    return [words[first] for first in firsts]


def damaged(own: list[Segment], others: list[str], seed: int) -> list[tuple[str, float | None]]:
    """Lines with their true starts, of which those that were never said have None."""
    rng, lines = random.Random(seed), []
    for segment in own:
        lines += [(rng.choice(others), None)] * (rng.random() < 0.2)
        lines += [(segment.text, segment.start)] * (rng.random() >= 0.2)
    return lines


def row(name: str, pairs: list[tuple[float | None, float | None]]) -> list[object]:
    """The scores for pairs of a true and a found start."""
    errors = np.array([np.inf if b is None else abs(b - a) for a, b in pairs if a is not None])
    unsaid = [found is None for true, found in pairs if true is None]
    close = f"{(errors <= TOLERANCE).mean():.1%} of {len(errors)}"
    return [name, close, f"{np.median(errors):.2f} s", f"{sum(unsaid)} of {len(unsaid)}"]


def main() -> None:
    """Print the share of lines that start within 0.3 s, and both times."""
    parser = argument_parser(__doc__)
    add_folder_argument(parser)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    files, pipeline = recordings(args.folder), Pipeline(args.model, threads=args.threads)
    scripts = [
        [x for part in stm.read(file.with_suffix(".stm")).values() for x in part] for file in files
    ]
    pipeline.transcribe(files[0])  # It opens the graphs.
    whole, broken, seconds, accepted = [], [], np.zeros(2), 0
    for number, (file, own) in enumerate(zip(files, scripts, strict=True)):
        texts, start = [segment.text for segment in own], time.perf_counter()
        found, middle = pipeline.align(file, texts), time.perf_counter()
        pipeline.transcribe(file)
        seconds += middle - start, time.perf_counter() - middle
        whole += zip((x.start for x in own), line_starts(found, texts), strict=True)
        others = [x.text for script in scripts for x in script if x.text not in texts]
        texts, starts = map(list, zip(*damaged(own, others, number), strict=True))
        found = pipeline.align(file, texts)
        broken += zip(starts, line_starts(found, texts), strict=True)
        with suppress(OptionError):
            pipeline.align(file, others, end=30)
            accepted += 1
    header = ["Script", f"Lines within {TOLERANCE} s", "Median error", "Unsaid lines noticed"]
    print(table(header, [row("As said", whole), row("Damaged", broken)]))
    print(f"the others' scripts were accepted for the first 30 s of {accepted} of {len(files)}")
    print("aligning took {:.0f} s, and transcribing {:.0f} s".format(*seconds))


if __name__ == "__main__":
    main()
