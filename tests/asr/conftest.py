import shutil

import pytest
import torch
from transformers import WhisperConfig, WhisperForConditionalGeneration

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
