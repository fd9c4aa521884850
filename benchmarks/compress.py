"""What `auricle compress` takes and gives: its time, generation at batch 1, and token edits.

It takes a causal language model. For Whisper, run the command, and give the folder that it writes
to `compare.py --model`. Linux or macOS.
"""

import statistics
import tempfile
import time
from collections.abc import Callable

import torch
from harness import AURICLE, argument_parser, process_cost
from transformers import AutoModelForCausalLM, PreTrainedModel, PreTrainedTokenizerBase

from auricle import compress

PROMPT, NEW_TOKENS = "The history of the city begins", 50


def milliseconds(function: Callable[..., object], *arguments: object, **keywords: object) -> float:
    """The wall time of one call."""
    start = time.perf_counter()
    function(*arguments, **keywords)
    return 1000 * (time.perf_counter() - start)


def token_milliseconds(
    models: list[PreTrainedModel], tokenizer: PreTrainedTokenizerBase, runs: int
) -> list[float]:
    """Each model's median time for a generated token, over runs in which they take turns."""
    options = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
    options |= {"do_sample": False, "pad_token_id": 0, **tokenizer(PROMPT, return_tensors="pt")}
    times = [[milliseconds(model.generate, **options) for model in models] for _ in range(runs)]
    return [statistics.median(own) / NEW_TOKENS for own in zip(*times, strict=True)]


def print_edits(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, runs: int) -> None:
    """Add `runs` tokens, replace them and remove them, and print the median time of each edit."""
    tokens, vector = [f"zqx{n}" for n in range(runs)], torch.zeros(model.config.hidden_size)
    for name, edit, *rest in (
        ("add", compress.add_token, vector),
        ("replace", compress.replace_token, vector),
        ("remove", compress.remove_token),
    ):
        taken = statistics.median(milliseconds(edit, model, tokenizer, x, *rest) for x in tokens)
        print(f"{name} a token: {taken:.0f} ms, with {len(tokenizer):,} ids after it")


def main() -> None:
    """Compress a model's table sixfold with the command, and time it beside the original."""
    parser = argument_parser(__doc__)
    parser.add_argument(
        "model", nargs="?", default="openai-community/gpt2", help="hub id or folder"
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=7, help="interleaved; medians are reported")
    parser.add_argument("--calibration-tokens", type=int, help="default: the command's")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    options = ["--ratio", 6, "--threads", args.threads]
    if args.calibration_tokens:
        options += ["--calibration-tokens", args.calibration_tokens]
    original = AutoModelForCausalLM.from_pretrained(
        args.model, dtype=torch.float32, use_safetensors=True
    )
    with tempfile.TemporaryDirectory() as folder:
        cost = process_cost(*AURICLE, "compress", args.model, "-o", folder, *options)
        model, tokenizer = compress.load(folder), compress.load_tokenizer(folder)
    print(f"compressing, whole process: {cost.wall_seconds:.0f} s, {cost.peak_megabytes:,.0f} MB")
    dense, compressed = token_milliseconds([original, model], tokenizer, args.runs)
    print(f"generation, ms a token: float32 {dense:.1f}, compressed {compressed:.1f}")
    print_edits(model, tokenizer, args.runs)


if __name__ == "__main__":
    main()
