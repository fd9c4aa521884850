"""`auricle emotion` and `classify`, which give each clip a label."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from auricle.base.text import one_line
from auricle.cli.inputs import for_each_file, source_of
from auricle.cli.options import Files, ThreadsFlag, TrackFlag
from auricle.errors import warn

AsJson = Annotated[
    bool, Option("--json", help="A line of JSON for each file: file, label, probabilities, layers.")
]


def emotion(
    files: Files,
    as_json: AsJson = False,
    tiny: Annotated[
        bool, Option("--tiny", help="Use the tiny model, which needs no Whisper and is worse.")
    ] = False,
    *,
    options: TrackFlag,
    runtime: ThreadsFlag,
) -> None:
    """Say how the voice in each clip sounds.

    The labels are angry, disgust, fear, happy, neutral and sad. The models learned from acted
    speech. They report how a voice sounds, not what a person feels. The EU AI Act bans emotion
    recognition at work and in education.
    """
    from auricle.classification.network import EMOTION, TINY_EMOTION

    classify(files, TINY_EMOTION if tiny else EMOTION, as_json, options=options, runtime=runtime)


def classify(
    files: Files,
    model: Annotated[Path, Option(metavar="DIR", help="A classifier that `auricle train` made.")],
    as_json: AsJson = False,
    *,
    options: TrackFlag,
    runtime: ThreadsFlag,
) -> None:
    """Label each clip with a model of your own."""
    from auricle.pipeline.classifier import Classifier

    classifier = Classifier(model, threads=runtime["threads"])

    def work(file: str) -> None:
        if (found := classifier.classify(source_of(file), track=options["track"])) is None:
            warn(f"{file}: no speech found")
        if as_json:
            fields = asdict(found) if found else {"label": None, "probabilities": {}, "layers": []}
            print(json.dumps({"file": file, **fields}), flush=True)
        else:
            shown = f"{found.label} ({found.probabilities[found.label]:.0%})" if found else "-"
            print(one_line(f"{file}: {shown}"), flush=True)

    for_each_file(files, work)
