"""faster-whisper on some files, as one process: int8, greedy, VAD and word times."""

import argparse
import json
from pathlib import Path

from faster_whisper import BatchedInferencePipeline, WhisperModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--model", required=True, help="a CTranslate2 folder")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batched", action="store_true")
    args = parser.parse_args()

    model = WhisperModel(args.model, device="cpu", compute_type="int8", cpu_threads=args.threads)
    recogniser = BatchedInferencePipeline(model) if args.batched else model
    args.output.mkdir(parents=True, exist_ok=True)
    for file in args.files:
        found, _ = recogniser.transcribe(
            str(file), beam_size=1, vad_filter=True, word_timestamps=True
        )
        segments = [
            {
                "start": segment.start,
                "end": max(segment.start, segment.end),
                "text": segment.text,
                "words": [{"word": w.word, "start": w.start, "end": w.end} for w in segment.words],
            }
            for segment in found
        ]
        (args.output / f"{file.stem}.json").write_text(json.dumps({"segments": segments}), "utf-8")


if __name__ == "__main__":
    main()
