"""What `--vocabulary` gains on rare names, and what a list of terms that are not said costs.

The material is LibriSpeech, whose texts have no capitals. So a name is a word of five letters or
more that WikiText-2 never writes in small letters, and that either has a capital there or is not
in it at all and stands beside a title such as "Mister". The terms that are not said are
WikiText-2's other names.
"""

import re
from collections import Counter
from pathlib import Path

import numpy as np
from harness import SAMPLE_RATE, argument_parser, table

from auricle import Pipeline
from auricle.audio.recording import read_audio
from auricle.evaluation.words import word_errors
from auricle.lab.corpora.librispeech import items

TITLES = (
    r"\b(?:MISTER|MISSUS|MISS|SIR|CAPTAIN|DOCTOR|MONSIEUR|MADAME|LORD|LADY|UNCLE|AUNT|SAINT|DE) "
)
LEAST_LETTERS = 5
# A name that WikiText-2 has more often is one that every model knows.
MOST_MENTIONS = 3


def names_in(texts: list[str], prose: str) -> tuple[set[str], list[str]]:
    """The rare names in the texts, and the names of `prose` that they lack. All in capitals."""
    counts, whole = Counter(re.findall(r"\b[A-Za-z]+\b", prose)), " ".join(texts)
    capitalised = {
        word.upper()
        for word, count in counts.items()
        if word.istitle() and word.lower() not in counts and count <= MOST_MENTIONS
    }
    titled = {
        x
        for x in re.findall(TITLES + r"([A-Z]+)\b", whole)
        if not counts[x.lower()] + counts[x.title()]
    }
    names, said = {x for x in capitalised | titled if len(x) >= LEAST_LETTERS}, set(whole.split())
    return names & said, sorted(names - said)


def recall(names: set[str], references: list[str], found: list[str]) -> float:
    """The share of the names' mentions that are written right, in percent."""
    right = total = 0
    for pair in zip(references, found, strict=True):
        true, written = (
            Counter(x for x in re.findall(r"[A-Z]+", y.upper()) if x in names) for y in pair
        )
        right, total = right + (true & written).total(), total + true.total()
    return 100 * right / total


def main() -> None:
    """Print a row for each model and list."""
    parser = argument_parser(__doc__)
    parser.add_argument("speech", type=Path, help="LibriSpeech")
    parser.add_argument("--part", choices=["valid", "test"], default="test", help="valid tunes")
    parser.add_argument("prose", type=Path, help="a text file of WikiText-2")
    parser.add_argument("--models", nargs="+", default=["parakeet", "base"])
    parser.add_argument("--clips", type=int, default=80, help="each has a name")
    parser.add_argument("--unsaid", type=int, default=500)
    args = parser.parse_args()

    texts = {x.path: x.label for x in items(args.speech) if x.part == args.part}
    rng = np.random.default_rng(0)
    names, others = names_in(list(texts.values()), args.prose.read_text("utf-8"))
    named = [clip for clip, text in texts.items() if names.intersection(text.split())]
    clips = sorted(rng.permutation(np.array(named))[: args.clips])
    references, pause = [texts[clip] for clip in clips], np.zeros(SAMPLE_RATE // 2, np.float32)
    names &= set(" ".join(references).split())
    # Four clips make a recording of about a window.
    groups = [range(start, min(start + 4, len(clips))) for start in range(0, len(clips), 4)]
    audio = [
        np.concatenate([x for n in own for x in (read_audio(clips[n]), pause)]) for own in groups
    ]
    references = [" ".join(references[n] for n in own) for own in groups]
    unsaid = rng.permutation(others)[: args.unsaid].tolist()
    lists = {"none": [], "not said": unsaid, "the names, among those": [*sorted(names), *unsaid]}
    rows = []
    for model in args.models:
        pipeline = Pipeline(model)
        for label, terms in lists.items():
            options = {
                "speakers": "off",
                "language": "en",
                "vocabulary": [x.title() for x in terms],
            }
            found = [pipeline.transcribe(samples, **options).text for samples in audio]
            wer = 100 * word_errors(references, found, "english").rate
            rows.append([model, label, len(terms), recall(names, references, found), wer])
    words = " ".join(references).split()
    mentions = sum(word in names for word in words)
    print(f"{len(words)} words, with {mentions} mentions of {len(names)} names\n")
    print(table(["Model", "Vocabulary", "Terms", "Recall of names", "WER"], rows, digits=2))


if __name__ == "__main__":
    main()
