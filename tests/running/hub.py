"""A very small Whisper, and a stand-in for the hub that serves it on loopback."""

import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

MODEL = "test/whisper"
_COMMIT = "c" * 40
_WIDTH = 32
_SPECIAL = "endoftext startoftranscript en translate transcribe startofprev nospeech notimestamps"


def write_whisper(folder, says=""):
    """Its encoder is random. Its decoder spells `says`, by position alone, whatever the audio."""
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: n for n, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_special_tokens([f"<|{name}|>" for name in _SPECIAL.split()])
    tokenizer.save(str(folder / "tokenizer.json"))
    count, rng, square = tokenizer.get_vocab_size(), np.random.default_rng(0), (_WIDTH, _WIDTH)

    shapes = {"encoder.conv1": (_WIDTH, 80, 3), "encoder.conv2": (*square, 3)}
    shapes |= {"encoder.embed_positions": (1500, _WIDTH), "decoder.embed_tokens": (count, _WIDTH)}
    norms = ["encoder.layer_norm", "decoder.layer_norm"]
    for layer in ("encoder.layers.0", "encoder.layers.1", "decoder.layers.0"):
        kinds = ["self_attn", "encoder_attn"] if "decoder" in layer else ["self_attn"]
        products = [f"{kind}.{part}_proj" for kind in kinds for part in ("q", "k", "v", "out")]
        shapes |= {f"{layer}.{name}": square for name in (*products, "fc1", "fc2")}
        norms += [f"{layer}.{kind}_layer_norm" for kind in (*kinds, "final")]
    weights = {name: rng.normal(0, 0.05, shape) for name, shape in shapes.items()}
    weights |= dict.fromkeys(norms, np.ones(_WIDTH))
    tensors = {f"model.{name}.weight": values for name, values in weights.items()}
    tensors |= {f"model.{name}.bias": np.zeros(_WIDTH) for name in weights if "embed" not in name}
    spelt = [*[len(letters)] * 3, *tokenizer.encode(says).ids, *[len(letters)] * _WIDTH]
    tensors["model.decoder.embed_positions.weight"] = 10 * np.eye(_WIDTH)
    tensors["proj_out.weight"] = 3 * np.eye(count)[:, spelt[:_WIDTH]]
    tensors = {name: values.astype(np.float32, "C") for name, values in tensors.items()}
    save_file(tensors, folder / "model.safetensors")

    config = {"model_type": "whisper", "num_mel_bins": 80, "d_model": _WIDTH, "vocab_size": count}
    config |= {"encoder_layers": 2, "encoder_attention_heads": 1, "max_target_positions": _WIDTH}
    config |= {"decoder_layers": 1, "decoder_attention_heads": 1}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "generation_config.json").write_text(json.dumps({"is_multilingual": True}))
    return folder


@contextmanager
def serving(folder):
    """Serve the folder as MODEL. Gives the address."""
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    tree = [
        {"type": "file", "path": name, "size": len(x), "oid": hashlib.sha1(x).hexdigest()}
        for name, x in files.items()
    ]
    about = {"id": MODEL, "sha": _COMMIT, "siblings": [{"rfilename": name} for name in files]}
    pages = {f"/{MODEL}/resolve/{_COMMIT}/{name}": x for name, x in files.items()}
    pages[f"/api/models/{MODEL}/revision/main"] = json.dumps(about).encode()
    pages[f"/api/models/{MODEL}/tree/{_COMMIT}"] = json.dumps(tree).encode()

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            page = pages.get(urlsplit(self.path).path, b"")
            self.send_response(200 if page else 404)
            self.send_header("Content-Length", str(len(page)))
            self.send_header("ETag", f'"{hashlib.sha1(page).hexdigest()}"')
            self.send_header("X-Repo-Commit", _COMMIT)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(page)

        do_GET = do_HEAD = answer  # noqa: N815

        def handle(self):
            with suppress(ConnectionError):  # Clients get killed.
                super().handle()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
