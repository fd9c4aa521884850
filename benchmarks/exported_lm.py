"""An exported language model's size, perplexity, memory and speed, beside llama.cpp's.

As llama.cpp does, it cuts the text into pieces of 512 tokens and scores the second half of each.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import argument_parser, process_cost, table

from auricle.base.arrays import log_softmax
from auricle.compress import OnnxModel

PROMPT, NEW_TOKENS = "The history of the city begins", 64
GENERATE = (
    "import sys; from auricle.compress import OnnxModel; "
    f"OnnxModel(sys.argv[1], threads=int(sys.argv[2])).generate({PROMPT!r}, {NEW_TOKENS})"
)


def perplexity(logits_of: Callable[[list[int]], np.ndarray], pieces: np.ndarray) -> str:
    """`pieces` is (pieces, tokens)."""
    half, losses = pieces.shape[1] // 2, []
    for ids in pieces:
        logprobs = log_softmax(logits_of(ids.tolist())[half:-1])
        losses += list(-logprobs[np.arange(len(logprobs)), ids[half + 1 :]])
    return f"{np.exp(np.mean(losses)):.2f}"


def tokens_a_second(model: OnnxModel) -> float:
    """After a short prompt, one at a time."""
    logits = model.logits(model.tokenizer.encode(PROMPT).ids, cache := {})
    start = time.perf_counter()
    for _ in range(NEW_TOKENS):
        logits = model.logits([int(logits[-1].argmax())], cache)
    return NEW_TOKENS / (time.perf_counter() - start)


def llama_cpp_row(original: Path, kind: str, args: argparse.Namespace) -> list[str]:
    """Quantise a GGUF file, and measure it with llama.cpp's own programs on the same text."""

    def output(program: str, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [f"llama-{program}", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    with tempfile.TemporaryDirectory() as folder:
        output("quantize", original, file := Path(folder, "model.gguf"), kind)
        model = ("-m", file, "-t", args.threads)
        pieces = ("-f", args.text, "-c", args.length, "--chunks", args.pieces)
        scored = output("perplexity", *model, *pieces)
        score = float(re.findall(r"PPL = ([\d.]+)", scored.stdout + scored.stderr)[-1])
        (timed,) = json.loads(
            output("bench", *model, "-p", 0, "-n", NEW_TOKENS, "-o", "json").stdout
        )
        prompt = ("-p", PROMPT, "-n", NEW_TOKENS, "-c", args.length, "-no-cnv")
        memory = process_cost("llama-completion", *model, *prompt)[2]
        cells = f"{file.stat().st_size / 1e6:.0f} MB", f"{memory:.0f} MB", f"{timed['avg_ts']:.0f}"
    return [f"llama.cpp {kind}", f"{score:.2f}", *cells]


def main() -> None:
    """Print a row for the original, and one for each folder."""
    import torch
    from transformers import AutoModelForCausalLM

    parser = argument_parser(__doc__)
    parser.add_argument("original", help="a hub id or a folder")
    parser.add_argument("text", type=Path)
    parser.add_argument("folders", type=Path, nargs="+", help="of `auricle export --onnx`")
    parser.add_argument("--gguf", type=Path, help="the original, converted by llama.cpp's script")
    parser.add_argument(
        "--kinds", nargs="+", default=["Q8_0", "Q5_K_M", "Q4_K_M", "Q4_K_S", "Q4_0"]
    )
    parser.add_argument("--pieces", type=int, default=16)
    parser.add_argument("--length", type=int, default=512)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    count, rows = args.pieces * args.length, []
    for folder in args.folders:
        model = OnnxModel(folder, threads=args.threads)
        ids = model.tokenizer.encode(args.text.read_text("utf-8")[: 20 * count]).ids
        pieces = np.reshape(ids[:count], (args.pieces, -1))
        size = sum(path.stat().st_size for path in folder.iterdir() if path.is_file()) / 1e6
        memory = process_cost(sys.executable, "-c", GENERATE, folder, args.threads)[2]
        speed, score = (
            tokens_a_second(model),
            perplexity(lambda x, model=model: model.logits(x, {}), pieces),
        )
        rows.append([folder.name, score, f"{size:.0f} MB", f"{memory:.0f} MB", f"{speed:.0f}"])
    rows += [llama_cpp_row(args.gguf, kind, args) for kind in args.kinds if args.gguf]
    original = AutoModelForCausalLM.from_pretrained(args.original, dtype=torch.float32)
    with torch.no_grad():
        score = perplexity(lambda x: original(torch.tensor([x])).logits[0].numpy(), pieces)
    header = ["Model", "Perplexity", "Size", "Peak memory", "Tokens a second"]
    print(table(header, [["original", score, "", "", ""], *rows]))


if __name__ == "__main__":
    main()
