import pytest
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer, Tokenizer

from auricle import compress
from tests.helpers import ROOT

TEXT = (ROOT / "src" / "auricle" / "compress" / "check.txt").read_text()
SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 700}
IDS = {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
SETTINGS = {
    "GPT2": IDS,
    "OPT": IDS | {"ffn_dim": 32, "word_embed_proj_dim": 24},
    "Llama": IDS | {"intermediate_size": 32},
    "Bert": {"intermediate_size": 32},
    "DistilBert": {"hidden_dim": 32},
}


def small_tokenizer(word_pieces):
    if word_pieces:
        letters = "abcdefghijklmnopqrstuvwxyz"
        tokens = [
            "[PAD]",
            "[UNK]",
            "[CLS]",
            "[SEP]",
            "[MASK]",
            *letters,
            *(f"##{x}" for x in letters),
        ]
        tokens = dict.fromkeys([*tokens, *TEXT.lower().split()])
        return transformers.BertTokenizer(vocab={token: n for n, token in enumerate(tokens)})
    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator([TEXT], 700, 1, False, ["<|endoftext|>"])
    return transformers.GPT2TokenizerFast(tokenizer_object=Tokenizer.from_str(bpe.to_str()))


def small_model(folder, name="GPT2LMHeadModel", dtype=torch.float32, tokenizer=True, **settings):
    """Save a model with random weights, and return it in float32."""
    torch.manual_seed(0)
    architecture = getattr(transformers, name)
    family = next(family for family in SETTINGS if name.startswith(family))
    model = architecture(architecture.config_class(**SIZES | SETTINGS[family] | settings)).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    model.to(dtype).save_pretrained(folder)
    if tokenizer:
        small_tokenizer("Bert" in name).save_pretrained(folder)
    return architecture.from_pretrained(folder, dtype=torch.float32)


@pytest.fixture
def compressed(tmp_path):
    """Makes a small model in tmp_path/source and compresses it to tmp_path/small."""

    def make(name="GPT2LMHeadModel", model=None, **options):
        original = small_model(tmp_path / "source", name, **model or {})
        options = {"method": "mixed", "ratio": 3, "calibration_tokens": 64} | options
        return original, compress.compress_model(tmp_path / "source", tmp_path / "small", **options)

    return make
