"""What `auricle compress` takes and gives: its time, generation at batch 1, and token edits.

For Whisper, give the folder that it writes to `compare.py --model`. Linux or macOS.
"""

import argparse
import statistics
import tempfile
import time

import torch
from measuring import AURICLE, cost

from auricle import compress
from auricle.compress.pretrained import Pretrained

PROMPT, NEW = "The history of the city begins", 50


def milliseconds(work, *arguments, **options) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="openai-community/gpt2")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=7, help="interleaved; medians are reported")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    original = Pretrained.open(args.model).model
    with tempfile.TemporaryDirectory() as folder:
        command = [*AURICLE, "compress", args.model, "-o", folder]
        wall, _, memory = cost([*command, "--ratio", "6", "--threads", str(args.threads)])
        model, tokenizer = compress.load(folder), compress.load_tokenizer(folder)
    print(f"compressing, whole process: {wall:.0f} s, {memory:,.0f} MB")

    options = {"min_new_tokens": NEW, "max_new_tokens": NEW, "do_sample": False, "pad_token_id": 0}
    options |= tokenizer(PROMPT, return_tensors="pt")
    runs = [
        [milliseconds(x.generate, **options) for x in (original, model)] for _ in range(args.runs)
    ]
    dense, smaller = (statistics.median(own) / NEW for own in zip(*runs, strict=True))
    print(f"generation, ms a token: float32 {dense:.1f}, compressed {smaller:.1f}")

    words, vector = [f"zqx{n}" for n in range(args.runs)], torch.zeros(model.config.hidden_size)
    for edit, more in (("add", (vector,)), ("replace", (vector,)), ("remove", ())):
        work = getattr(compress, f"{edit}_token")
        taken = statistics.median(milliseconds(work, model, tokenizer, x, *more) for x in words)
        print(f"{edit} a token: {taken:.0f} ms")


if __name__ == "__main__":
    main()
