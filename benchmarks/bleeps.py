"""How far word times are off, and whether a redacted word can be recognised again.

`times` holds each recognised word against a forced alignment of the .stm file's line, by
facebook/wav2vec2-base-960h. `again` redacts a recording's rarest long words, and transcribes the
bleeped copy with those words as the vocabulary.
"""

import tempfile
import warnings
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from harness import SAMPLE_RATE, add_folder_argument, argument_parser, recordings, table

from auricle import Pipeline, Word, editing
from auricle.audio.recording import read_audio
from auricle.audio.writing import write_bleeped
from auricle.editing.redaction import EARLY_SECONDS, LATE_SECONDS
from auricle.formats import stm

ALIGNER, FRAME_SECONDS, PADDING = "facebook/wav2vec2-base-960h", 0.02, 0.2
NAMES_IN_A_FILE, SHORTEST_NAME = 8, 4


def letters(word: Word) -> str:
    """A word as the corpus spells it."""
    return "".join(x for x in word.word.upper() if x.isalpha() or x == "'")


def ctc_states(logprobs: np.ndarray, tokens: list[int]) -> np.ndarray:
    """Each frame's state on the best path. State 2n + 1 is token n, and the even ones are blank."""
    labels = np.array([0, *(x for token in tokens for x in (token, 0))])
    may_skip = np.concatenate([[False, False], labels[2:] != labels[:-2]])
    score, steps = np.where(np.arange(len(labels)) == 0, 0.0, -np.inf), []
    for frame in logprobs:
        padded = np.concatenate([[-np.inf, -np.inf], score])
        ways = np.stack([score, padded[1:-1], np.where(may_skip, padded[:-2], -np.inf)])
        steps.append(ways.argmax(0))
        score = ways.max(0) + frame[labels]
    path = [len(labels) - 2 + int(score[-2:].argmax())]
    for step in steps[:0:-1]:
        path.append(path[-1] - step[path[-1]])
    return np.array(path[::-1])


def reference_words(file: Path, model, vocabulary: dict[str, int]) -> list[Word]:
    """The words of the file's lines, each from its first letter's frame to its last one's."""
    import torch

    samples, words = read_audio(file), []
    for line in (x for part in stm.read(file.with_suffix(".stm")).values() for x in part):
        start = max(line.start - PADDING, 0)
        clip = samples[round(start * SAMPLE_RATE) : round((line.end + PADDING) * SAMPLE_RATE)]
        with torch.no_grad():
            logits = model(torch.tensor((clip - clip.mean()) / clip.std())[None]).logits[0]
        texts = line.text.upper().split()
        states = ctc_states(
            logits.log_softmax(-1).numpy(), [vocabulary[x] for x in "|".join(texts)]
        )
        first = 0
        for text in texts:
            frames = np.flatnonzero((states > 2 * first) & (states < 2 * (first + len(text))))
            words.append(Word(text, *(start + FRAME_SECONDS * (frames[[0, -1]] + [0, 1]))))
            first += len(text) + 1
    return words


def times(files: list[Path], pipelines: dict[str, Pipeline]) -> None:
    """Print by how much words begin before their time and end after it."""
    from transformers import AutoModelForCTC, AutoTokenizer

    model = AutoModelForCTC.from_pretrained(ALIGNER).eval()
    vocabulary = AutoTokenizer.from_pretrained(ALIGNER).get_vocab()
    references, rows = [reference_words(file, model, vocabulary) for file in files], []
    for name, pipeline in pipelines.items():
        errors = []
        for file, true in zip(files, references, strict=True):
            found = pipeline.transcribe(file, speakers="off").words
            matcher = SequenceMatcher(
                None, [x.word for x in true], list(map(letters, found)), False
            )
            for a, b, size in matcher.get_matching_blocks():
                pairs = zip(true[a : a + size], found[b : b + size], strict=True)
                errors += [
                    (y.start - x.start, x.end - y.end)
                    for x, y in pairs
                    if len(x.word) >= SHORTEST_NAME
                ]
        early, late = np.array(errors).T
        cells = [
            " / ".join(f"{x:.2f}" for x in np.percentile(e, [50, 99, 99.9])) for e in (early, late)
        ]
        covered = ((early <= EARLY_SECONDS) & (late <= LATE_SECONDS)).mean()
        rows.append([name, len(errors), *cells, f"{covered:.1%}"])
    header = ["Model", "Words", "Begins earlier, s", "Ends later, s", "Wholly bleeped"]
    print("median / 99% / 99.9%\n", table(header, rows), sep="\n")


def again(files: list[Path], pipelines: dict[str, Pipeline]) -> None:
    """Print how many redacted words the first model finds at their place in the bleeped copy."""
    rows, listener = [], next(iter(pipelines.values()))
    for name, pipeline in pipelines.items():
        redacted = heard = 0
        for file in files:
            before = pipeline.transcribe(file, speakers="off")
            counts = Counter(map(letters, before.words))
            rare = [
                x
                for x in before.words
                if counts[letters(x)] == 1 and len(letters(x)) >= SHORTEST_NAME
            ]
            chosen = rare[:: len(rare) // NAMES_IN_A_FILE + 1]
            names = [letters(word).title() for word in chosen]
            with tempfile.TemporaryDirectory() as scratch:
                spans = editing.redact(before, names, report=str).redacted
                write_bleeped(file, copy := Path(scratch, "a.wav"), spans)
                after = listener.transcribe(copy, speakers="off", vocabulary=names).words
            redacted += len(chosen)
            heard += sum(
                any(letters(x) == letters(y) and abs(x.start - y.start) < 2 for y in after)
                for x in chosen
            )
        rows.append([name, f"{heard} of {redacted}"])
    print(table(["Times by", "Recognised again"], rows))


def main() -> None:
    """Run one of the two tests."""
    parser = argument_parser(__doc__)
    parser.add_argument("test", choices=["times", "again"])
    add_folder_argument(parser)
    parser.add_argument("--models", nargs="+", default=["auto", "base"])
    parser.add_argument("--every", type=int, default=1, help="take every nth file")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    pipelines = {name: Pipeline(name, threads=args.threads) for name in args.models}
    {"times": times, "again": again}[args.test](recordings(args.folder)[:: args.every], pipelines)


if __name__ == "__main__":
    main()
