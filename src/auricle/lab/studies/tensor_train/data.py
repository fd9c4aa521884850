"""The test text and the questions."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from auricle.base.tables import read_table
from auricle.base.text_files import read_text
from auricle.errors import FormatError, OptionError
from auricle.lab.studies.tensor_train.plan import TASK_PARTS, TASKS

TEXT_FILES = ("wikitext2-test.txt", "wiki.test.raw")
SENTIMENT_FILE = "sst2-dev.tsv"
SENTIMENTS = ("negative", "positive")


@dataclass(frozen=True)
class Question:
    """A multiple-choice question. `gold` is the index of the right choice."""

    query: str
    choices: tuple[str, ...]
    gold: int


@dataclass(frozen=True)
class Data:
    """The text for perplexity, and the questions of each task."""

    text: str
    tasks: dict[str, list[Question]]
    """Those whose files were found, each in a fixed random order."""

    def part(self, task: str, part: int, most: int | None) -> list[Question]:
        """One of the disjoint parts of a task's first `most` questions."""
        return self.tasks[task][:most][part::TASK_PARTS]


def read(folder: Path, hellaswag: Path | None = None) -> Data:
    """Read WikiText-2 and whichever tasks `folder` holds, and HellaSwag from its own file."""
    if not (texts := [folder / name for name in TEXT_FILES if (folder / name).is_file()]):
        raise OptionError(f"{folder}: it holds neither {' nor '.join(TEXT_FILES)}")
    paths = {task: folder / f"{task}.jsonl" for task in TASKS} | {TASKS[0]: folder / SENTIMENT_FILE}
    paths = {task: path for task, path in paths.items() if path.is_file()}
    tasks = {}
    for task, path in (paths | ({"hellaswag": hellaswag} if hellaswag else {})).items():
        questions = _sentences(path) if task == TASKS[0] else _questions(path)
        if len(questions) < TASK_PARTS:
            raise FormatError(f"{path}: a task needs at least {TASK_PARTS} questions")
        tasks[task] = [questions[at] for at in np.random.default_rng(0).permutation(len(questions))]
    return Data(read_text(texts[0]), tasks)


def _sentences(path: Path) -> list[Question]:
    rows = read_table(path, {"sentence": ["sentence"], "label": ["label"]}, quoted=False)
    if wrong := [number for number, row in rows.items() if row["label"] not in ("0", "1")]:
        raise FormatError(f"{path}: row {wrong[0]}: the label must be 0 or 1")
    return [Question(row["sentence"], SENTIMENTS, int(row["label"])) for row in rows.values()]


def _questions(path: Path) -> list[Question]:
    questions = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            questions += [_question(json.loads(line))] if line.strip() else []
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise FormatError(
                f"{path}: line {number}: needs query, choices and gold, or HellaSwag's ctx, "
                f"endings and label: {error!r}"
            ) from error
    return questions


def _question(row: dict[str, Any]) -> Question:
    if "endings" in row:
        # WikiHow's headings are marked in square brackets.
        texts = [re.sub(r"\s*\[.*?\]", "", text) for text in (row["ctx"], *row["endings"])]
        row = {"query": texts[0], "choices": texts[1:], "gold": row["label"]}
    question = Question(
        row["query"].strip(), tuple(x.strip() for x in row["choices"]), int(row["gold"])
    )
    if not (question.query and 0 <= question.gold < len(question.choices)):
        raise ValueError("the query is empty, or the answer is not among the choices")
    return question
