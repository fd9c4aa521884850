import shutil
import string

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    ParakeetForTDT,
    ParakeetTDTConfig,
    WhisperConfig,
    WhisperForConditionalGeneration,
)

from auricle.asr.registry import find_model

SMALL = {
    "d_model": 48,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 3,
    "decoder_attention_heads": 3,
    "encoder_ffn_dim": 80,
    "decoder_ffn_dim": 80,
    "init_std": 0.1,
}


@pytest.fixture
def random_whisper(tmp_path, own_cache):
    """Makes a small checkpoint with random weights; returns its folder and the model in float32."""

    def make(dtype=torch.float32, shard="1GB", tokens=("tokenizer.json",), **config):
        torch.manual_seed(0)
        model = WhisperForConditionalGeneration(WhisperConfig(**SMALL | config)).eval()
        with torch.no_grad():
            for parameter in model.parameters():
                if parameter.ndim == 1:  # Biases start at zero, which would hide a lost one.
                    parameter += 0.1 * torch.randn_like(parameter)
        model.to(dtype).save_pretrained(tmp_path / "model", max_shard_size=shard)
        for name in tokens:
            shutil.copy(find_model("tiny").folder / name, tmp_path / "model")
        return tmp_path / "model", model.float()

    return make


PIECES = ["<unk>", "<pad>", *string.ascii_lowercase, ".", *"абвгдежзиклмнопрст"]
PIECES += [f"\u2581{letter}" for letter in "abcdefд"]


@pytest.fixture
def random_parakeet(tmp_path, own_cache):
    """Makes a small checkpoint with random weights; returns its folder and the model."""

    def make(**changes):
        torch.manual_seed(0)
        encoder = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        encoder |= {"intermediate_size": 48, "subsampling_conv_channels": 8, "num_mel_bins": 128}
        config = ParakeetTDTConfig(
            encoder_config=encoder | changes,
            vocab_size=len(PIECES) + 1,
            blank_token_id=len(PIECES),
            pad_token_id=1,
            decoder_hidden_size=24,
        )
        model = ParakeetForTDT(config).eval()
        with torch.no_grad():
            for name, values in model.state_dict().items():
                if values.ndim > 1:
                    values.normal_(std=1.5 * values[0].numel() ** -0.5)
                elif values.is_floating_point():  # As they start, these would hide a lost one.
                    values += 0.3 * (torch.rand_like if "var" in name else torch.randn_like)(values)
            model.joint.head.weight *= 3
        model.generation_config.decoder_start_token_id = len(PIECES)
        model.generation_config.suppress_tokens = list(range(len(PIECES) + 1, len(PIECES) + 6))
        model.save_pretrained(folder := tmp_path / "parakeet")
        tokenizer = Tokenizer(models.BPE({x: n for n, x in enumerate([*PIECES, "<blank>"])}, []))
        tokenizer.pre_tokenizer, tokenizer.decoder = (
            pre_tokenizers.Metaspace(),
            decoders.Metaspace(),
        )
        tokenizer.save(str(folder / "tokenizer.json"))
        return folder, model

    return make
