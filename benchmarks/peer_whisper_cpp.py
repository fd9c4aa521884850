"""whisper.cpp on some files, as one process: q8_0 and greedy. Its programs must be on the PATH."""

import argparse
import json
import struct
import subprocess
from pathlib import Path

from auricle.audio.recording import read_audio
from auricle.audio.spectra import SAMPLE_RATE, mel_filters
from auricle.audio.writing import write_audio

PROGRAM = "whisper-cli"
# Transformers' names, and what whisper.cpp calls them.
NAMES = {
    "model.": "",
    "encoder.embed_positions.weight": "encoder.positional_embedding",
    "decoder.embed_positions.weight": "decoder.positional_embedding",
    "embed_tokens": "token_embedding",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "layers": "blocks",
    "final_layer_norm": "mlp_ln",
    "_layer_norm": "_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
}


def convert(checkpoint, folder: Path) -> None:
    """Write the checkpoint's own weights as `model.bin`."""
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    def integers(*values: int) -> bytes:
        return struct.pack(f"<{len(values)}i", *values)

    config, byte_of = checkpoint.json("config.json"), {c: b for b, c in bytes_to_unicode().items()}
    sizes = [config["vocab_size"]]
    for side, places in (("encoder", "max_source_positions"), ("decoder", "max_target_positions")):
        keys = (places, "d_model", f"{side}_attention_heads", f"{side}_layers")
        sizes += [config[key] for key in keys]
    filters, numbers = mel_filters(config["num_mel_bins"]), checkpoint.json("vocab.json")
    tokens = [bytes(map(byte_of.get, token)) for token in sorted(numbers, key=numbers.get)]
    with (halves := folder / "float16.bin").open("wb") as file:
        file.write(b"lmgg" + integers(*sizes, len(filters), 1, *filters.shape) + filters.tobytes())
        file.write(integers(len(tokens)) + b"".join(integers(len(x)) + x for x in tokens))
        for name in set(checkpoint.names()) - {"proj_out.weight"}:
            tensor = checkpoint.tensor(name)
            half = tensor.ndim > 1 and "positions" not in name
            tensor = tensor[:, None] if "conv" in name and "bias" in name else tensor
            for old, new in NAMES.items():
                name = name.replace(old, new)
            file.write(integers(tensor.ndim, len(name), half, *tensor.shape[::-1]) + name.encode())
            file.write(tensor.astype("<f2" if half else "<f4").tobytes())
    quantise = ["whisper-quantize", halves, folder / "model.bin", "q8_0"]
    subprocess.run(quantise, check=True, capture_output=True)
    halves.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--threads", required=True)
    args = parser.parse_args()

    args.output.mkdir(parents=True, exist_ok=True)
    command = [PROGRAM, "-m", args.model, "-t", args.threads, "-l", "auto", "-bs", "1", "-bo", "1"]
    for file in args.files:  # It reads no Opus.
        wav = args.output / f"{file.stem}.wav"
        write_audio(wav, [read_audio(file)[:, None]], SAMPLE_RATE, 1, "int16")
        command += ["-f", wav, "-of", args.output / file.stem]
    subprocess.run([*command, "-otxt"], check=True, capture_output=True)
    for path in args.output.glob("*.txt"):
        segment = {
            "start": 0,
            "end": 0,
            "text": " ".join(path.read_text("utf-8", "replace").split()),
        }
        path.with_suffix(".json").write_text(json.dumps({"segments": [segment]}), "utf-8")


if __name__ == "__main__":
    main()
