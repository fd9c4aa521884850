"""faster-whisper on some files, as one process: int8, greedy, VAD and word times.

It imports nothing of Auricle, whose start-up would count against it.
"""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def convert(checkpoint: Path, folder: Path) -> Path:
    """Convert a Transformers checkpoint to a CTranslate2 `folder` in int8, and return that."""
    from ctranslate2.converters import TransformersConverter

    copied = ["tokenizer.json", "preprocessor_config.json"]
    converter = TransformersConverter(str(checkpoint), copy_files=copied)
    converter.convert(str(folder), quantization="int8", force=True)
    return folder


def to_json(segments: Iterable[Any]) -> str:
    """The JSON of faster-whisper's segments, in a form that `Transcript.load` reads."""
    entries = [
        {
            "start": segment.start,
            "end": max(segment.start, segment.end),
            "text": segment.text,
            "words": [{"word": x.word, "start": x.start, "end": x.end} for x in segment.words],
        }
        for segment in segments
    ]
    return json.dumps({"segments": entries})


def main() -> None:
    """Write a .json transcript for each file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--model", required=True, help="a CTranslate2 folder")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batched", action="store_true")
    args = parser.parse_args()

    from faster_whisper import BatchedInferencePipeline, WhisperModel

    model = WhisperModel(args.model, device="cpu", compute_type="int8", cpu_threads=args.threads)
    recogniser = BatchedInferencePipeline(model) if args.batched else model
    args.output.mkdir(parents=True, exist_ok=True)
    for file in args.files:
        segments, _ = recogniser.transcribe(
            str(file), beam_size=1, vad_filter=True, word_timestamps=True
        )
        (args.output / f"{file.stem}.json").write_text(to_json(segments), "utf-8")


if __name__ == "__main__":
    main()
