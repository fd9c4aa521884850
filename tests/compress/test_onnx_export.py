"""Exported language models against the same ones in Transformers."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from auricle import compress
from auricle.cli.commands import app
from auricle.compress import onnx_weights
from auricle.errors import ModelError, OptionError
from auricle.runtime.graph import CONTRIB, Graph
from auricle.runtime.packed_table import PackedTable
from auricle.runtime.sessions import Session

IDS = [5, 9, 200, 31, 7, 7, 120, 64]


def error(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted - wanted.mean())


@pytest.mark.parametrize(
    ("method", "ratio"),
    [
        ("mixed", 5),
        ("mixed", 12),
        ("int4", 4),
        ("int8", 3),
        ("float16", 1.9),
        ("tensor-train", 2),
        ("tucker", 2),
        ("svd", 2),
    ],
)
def test_a_table_gives_its_rows_and_logits_and_is_stored_once(method, ratio):
    rng = np.random.default_rng(0)
    table = compress.compress_table(
        rng.standard_normal((3000, 96), np.float32), method, ratio=ratio
    )
    packed = PackedTable(graph := Graph(), table)
    graph.output("rows", packed.rows(graph.input("ids", ["n"], np.int64)))
    graph.output("logits", packed.logits(graph.input("hidden", ["m", 96])))
    ids, hidden = rng.integers(3000, size=50), rng.standard_normal((3, 96), np.float32)
    rows, logits = Session(content := graph.serialise()).run(ids=ids, hidden=hidden)
    np.testing.assert_allclose(rows, table.rows(ids), atol=1e-4)
    assert error(logits, table.logits(hidden)) < 0.02
    assert len(content) < table.nbytes + 80_000


@pytest.mark.parametrize(
    ("name", "settings", "options", "bits"),
    [
        ("GPT2LMHeadModel", {"scale_attn_by_inverse_layer_idx": True}, {}, 8),
        ("GPT2LMHeadModel", {}, {"input_only": True}, 4),
        (
            "LlamaForCausalLM",
            {"num_attention_heads": 4, "num_key_value_heads": 2, "num_hidden_layers": 2},
            {},
            8,
        ),
        (
            "LlamaForCausalLM",
            {"tie_word_embeddings": True, "attention_bias": True, "hidden_size": 64},
            {},
            5.5,
        ),
    ],
)
def test_the_logits_are_those_of_transformers_with_and_without_a_cache(
    compressed, tmp_path, name, settings, options, bits
):
    compressed(name, settings, **options)
    compress.export_onnx(tmp_path / "small", tmp_path / "onnx", bits=bits)
    model, cache = compress.OnnxModel(tmp_path / "onnx"), {}
    with torch.no_grad():
        wanted = compress.load(tmp_path / "small")(torch.tensor([IDS])).logits[0].numpy()
    assert error(whole := model.logits(IDS, {}), wanted) < (0.03 if bits == 8 else 0.2)
    pieces = [model.logits(x, cache) for x in (IDS[:3], IDS[3:4], IDS[4:])]
    assert error(np.concatenate(pieces), whole) < 0.01
    assert next(model.tokens(IDS, 1)) == whole[-1].argmax()
    with pytest.raises(OptionError, match="tokens in all"):
        model.generate("")


def test_gptq_lowers_the_error_of_the_product_that_onnx_runtime_computes():
    torch.manual_seed(0)
    weight, inputs = torch.randn(80, 24), torch.randn(500, 8) @ torch.randn(8, 80)
    plain = onnx_weights._product(weight, 4)
    fitted, left = onnx_weights._rounded(weight, plain, inputs.T @ inputs)

    def output(product):
        graph = Graph()
        weights = product.codes, product.scales.astype("f4"), product.zero_points
        x = graph.input("x", ["n", 80])
        graph.output(
            "y", graph.op("MatMulNBits", x, *weights, domain=CONTRIB, **product.attributes)
        )
        return Session(graph.serialise()).run(x=inputs.numpy())[0]

    wanted = (inputs @ weight).numpy()
    assert error(output(fitted), wanted) < 0.5 * error(output(plain), wanted)
    np.testing.assert_allclose(output(fitted), inputs @ (weight + left), atol=1e-3)


@pytest.mark.slow
def test_the_command_writes_what_generates_without_pytorch(compressed, tmp_path):
    compressed()
    arguments = ["export", "--onnx", str(tmp_path / "small"), "-o", str(tmp_path / "onnx")]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    code = (
        "import sys; sys.modules['torch'] = None; from auricle import compress\n"
        "print(ascii(compress.OnnxModel('onnx').generate('The', 5)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert (
        printed.strip() == ascii(compress.OnnxModel(tmp_path / "onnx").generate("The", 5)) != "''"
    )


def test_other_models_and_the_models_own_folder_are_refused(compressed, tmp_path):
    compressed("BertForMaskedLM")
    with pytest.raises(ModelError, match="only GPT2LMHeadModel and LlamaForCausalLM"):
        compress.export_onnx(tmp_path / "small", tmp_path / "onnx")
    with pytest.raises(OptionError, match="holds a compressed model"):
        compress.export_onnx(tmp_path / "small", tmp_path / "small")
    assert not (tmp_path / "onnx").exists()
