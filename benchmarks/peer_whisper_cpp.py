"""whisper.cpp on some files, as one process: q8_0 and greedy. Its programs must be on the PATH."""

import json
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import argument_parser, write_wav

from auricle.audio.recording import read_audio

PROGRAM, QUANTISER = "whisper-cli", "whisper-quantize"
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
"""The parts of Transformers' tensor names, and what whisper.cpp calls them, replaced in order."""


def int32(*values: int) -> bytes:
    """Integers as ggml stores them: four bytes each, little-endian."""
    return struct.pack(f"<{len(values)}i", *values)


def ggml_header(checkpoint: Path) -> Iterator[bytes]:
    """The start of a ggml file in pieces: the sizes, the mel filters and the vocabulary."""
    from transformers import WhisperFeatureExtractor
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    config, ids = (json.loads((checkpoint / x).read_bytes()) for x in ("config.json", "vocab.json"))
    yield b"lmgg" + int32(config["vocab_size"])
    for side, places in (("encoder", "max_source_positions"), ("decoder", "max_target_positions")):
        keys = (places, "d_model", f"{side}_attention_heads", f"{side}_layers")
        yield int32(*(config[key] for key in keys))
    filters = WhisperFeatureExtractor(config["num_mel_bins"]).mel_filters.T.astype("<f4")
    is_float16 = 1
    yield int32(len(filters), is_float16, *filters.shape) + filters.tobytes()
    yield int32(len(ids))
    byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
    for token in sorted(ids, key=ids.get):
        yield int32(len(token)) + bytes(byte_of[letter] for letter in token)


def ggml_tensor(name: str, tensor: np.ndarray) -> bytes:
    """One of Transformers' tensors as ggml stores it. Vectors and positions stay in float32."""
    is_float16 = tensor.ndim > 1 and "positions" not in name
    tensor = tensor[:, None] if "conv" in name and "bias" in name else tensor
    for old, new in NAMES.items():
        name = name.replace(old, new)
    head = int32(tensor.ndim, len(name), is_float16, *tensor.shape[::-1]) + name.encode()
    return head + tensor.astype("<f2" if is_float16 else "<f4").tobytes()


def write_ggml(checkpoint: Path, path: Path) -> None:
    """Write the weights of a Transformers checkpoint as a ggml file in float16."""
    from safetensors.torch import load_file

    with path.open("wb") as file:
        file.writelines(ggml_header(checkpoint))
        for shard in sorted(checkpoint.glob("model*.safetensors")):
            for name, tensor in load_file(shard).items():
                if name != "proj_out.weight":  # It is tied to the token embedding.
                    file.write(ggml_tensor(name, tensor.float().numpy()))


def convert(checkpoint: Path, path: Path) -> Path:
    """Convert a Transformers checkpoint to a ggml file in q8_0 at `path`, and return that."""
    write_ggml(checkpoint, float16 := path.with_suffix(".float16"))
    subprocess.run([QUANTISER, float16, path, "q8_0"], check=True, capture_output=True)
    float16.unlink()
    return path


def main() -> None:
    """Write a .json transcript for each file, with its text in one segment that has no times."""
    parser = argument_parser(__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--model", required=True, help="a ggml file")
    parser.add_argument("--threads", required=True)
    args = parser.parse_args()

    args.output.mkdir(parents=True, exist_ok=True)
    command = [PROGRAM, "-m", args.model, "-t", args.threads, "-l", "auto", "-bs", "1", "-bo", "1"]
    for file in args.files:  # whisper.cpp reads no Opus.
        wav = write_wav(args.output / f"{file.stem}.wav", read_audio(file))
        command += ["-f", wav, "-of", args.output / file.stem]
    subprocess.run([*command, "-otxt"], check=True, capture_output=True)
    for path in args.output.glob("*.txt"):
        text = " ".join(path.read_text("utf-8", "replace").split())
        segments = [{"start": 0, "end": 0, "text": text}]
        path.with_suffix(".json").write_text(json.dumps({"segments": segments}), "utf-8")


if __name__ == "__main__":
    main()
