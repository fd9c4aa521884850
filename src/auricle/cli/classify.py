"""`auricle emotion` and `classify`, which give each clip a label."""

import json
from dataclasses import asdict
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, cast

from typer import Option

from auricle.base.text import one_line
from auricle.cli.inputs import for_each_file, source_of
from auricle.cli.options import STDIN, Files, ThreadsFlag, TrackFlag
from auricle.errors import OptionError, warn

AsJson = Annotated[
    bool, Option("--json", help="A line of JSON for each file: file, label, probabilities, layers.")
]


def emotion(
    files: Files,
    as_json: AsJson = False,
    model: Annotated[
        str, Option(metavar="parakeet|base", help="The recogniser whose encoder is read.")
    ] = "parakeet",
    tiny: Annotated[
        bool, Option("--tiny", help="Use the tiny model, which needs no download and is worse.")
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
    from auricle.classification.network import emotion_model

    classify(files, emotion_model(model, tiny=tiny), as_json, options=options, runtime=runtime)


def classify(
    files: Files,
    model: Annotated[Path, Option(metavar="DIR", help="A classifier that `auricle train` made.")],
    as_json: AsJson = False,
    events: Annotated[
        bool,
        Option("--events", help="A line for each event that a detector finds, with its times."),
    ] = False,
    threshold: Annotated[
        float | None, Option(metavar="P", help="For events.  [default: the model's own]")
    ] = None,
    rate: Annotated[
        int | None,
        Option(metavar="HZ", help="For events: - is live, raw 16-bit mono at this rate."),
    ] = None,
    *,
    options: TrackFlag,
    runtime: ThreadsFlag,
) -> None:
    """Label each clip, or find timed events, with a model of your own."""
    if rate is not None and files != [STDIN]:
        raise OptionError("--rate is for raw samples on standard input, which is named -")
    if events:
        return _print_events(files, model, as_json, threshold, (rate, options["track"]))
    if (threshold, rate) != (None, None):
        raise OptionError("--threshold and --rate go with --events")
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

    return for_each_file(files, work)


def _print_events(
    files: list[str],
    model: Path,
    as_json: bool,
    threshold: float | None,
    form: tuple[int | None, int | None],
) -> None:
    from auricle.audio.sample_stream import SampleForm, arriving
    from auricle.classification.detector import Detector

    detector, (rate, track) = Detector(model, threshold=threshold), form

    def work(file: str) -> None:
        if rate is None:
            found = detector.events(source_of(file), track=track)
        else:
            blocks = arriving(cast(BufferedIOBase, source_of(file)), SampleForm(rate))
            found = detector.listen(blocks, sample_rate=rate)
        for event in found:
            span = f"{event.start:.2f} to {event.end:.2f} s"
            plain = f"{file}: {span}: {event.label} ({event.probability:.0%})"
            print(
                json.dumps({"file": file, **asdict(event)}) if as_json else one_line(plain),
                flush=True,
            )

    for_each_file(files, work)
