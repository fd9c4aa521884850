import json
import shutil

import pytest
import torch
import transformers
from safetensors import SafetensorError
from typer.testing import CliRunner

from auricle import AuricleWarning, compress
from auricle.cli import app
from auricle.errors import FormatError, ModelError, OptionError
from tests.compress.conftest import TEXT, small_model

IDS = torch.tensor([[5, 9, 300, 41, 699, 12]])
UNTIED = {"tie_word_embeddings": False}


def with_decoded_tables(original, model):
    """The ordinary Transformers model that `model` should equal."""
    embedding, head = model.get_input_embeddings(), model.get_output_embeddings()
    rows = torch.from_numpy(embedding.table.dense())
    original.set_input_embeddings(torch.nn.Embedding.from_pretrained(rows))
    if isinstance(head, compress.TableOutput):
        rows = torch.from_numpy(head.table.table.dense())
        original.get_output_embeddings().weight = torch.nn.Parameter(rows)
    return original


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.filterwarnings("ignore::auricle.AuricleWarning")
@pytest.mark.parametrize(
    ("name", "settings", "options"),
    [
        ("GPT2LMHeadModel", {}, {"method": "auto"}),
        ("GPT2LMHeadModel", UNTIED, {"method": "tucker", "ratio": 1.5}),
        ("GPT2LMHeadModel", {}, {"input_only": True}),
        ("OPTForCausalLM", {"tokenizer": False}, {"method": "tensor-train", "ratio": 2}),
        ("OPTForCausalLM", UNTIED | {"dtype": torch.float16}, {"method": "int4"}),
        ("LlamaForCausalLM", UNTIED | {"dtype": torch.bfloat16}, {"method": "svd"}),
        ("LlamaForCausalLM", {"tie_word_embeddings": True}, {"method": "float16", "ratio": 2}),
        ("BertForMaskedLM", {}, {}),
        ("BertForMaskedLM", UNTIED, {"method": "int8"}),
        ("BertModel", {}, {"method": "tensor-train", "ratio": None, "error": 0.7}),
        ("BertForQuestionAnswering", {"tokenizer": False}, {"basis": "none"}),
        ("DistilBertForMaskedLM", {}, {"method": "tensor-train", "basis": "none", "ratio": 2}),
        ("DistilBertForSequenceClassification", {"num_labels": 1}, {}),
    ],
)
def test_a_loaded_model_is_the_original_with_the_decoded_tables(
    compressed, tmp_path, name, settings, options
):
    original, report = compressed(name, settings, **options)
    shutil.rmtree(tmp_path / "source")
    model = compress.load(tmp_path / "small")
    assert type(model) is type(original)
    assert report.ratio >= (options.get("ratio", 3) or 1)
    assert (
        sum(x.nbytes for x in model.parameters()) + report.table_bytes[1] == report.model_bytes[1]
    )
    expected = with_decoded_tables(original, model)
    torch.testing.assert_close(model(IDS)[0], expected(IDS)[0], atol=1e-4, rtol=0)
    if name.endswith(("LMHeadModel", "CausalLM")):
        found, wanted = (x.generate(IDS, max_new_tokens=5, num_beams=2) for x in (model, expected))
        assert torch.equal(found, wanted)
    halved = compress.load(tmp_path / "small", dtype=torch.bfloat16)(IDS)[0]
    assert halved.dtype == torch.bfloat16
    torch.testing.assert_close(halved.float(), model(IDS)[0], atol=0.1, rtol=0.05)
    if "dtype" in settings:
        assert report.file_bytes[1] < report.file_bytes[0]


def test_the_command_reports_warns_and_leaves_the_source_alone(tmp_path):
    small_model(source := tmp_path / "source", initializer_range=0.5)
    (text := tmp_path / "own.txt").write_text(TEXT)
    before = contents(source)
    arguments = ["compress", str(source), "-o", str(tmp_path / "out"), "--calibration", str(text)]
    paper = ["--method", "tensor-train", "--basis", "none", "--shape", "4x8", "--ranks", "1"]
    with pytest.warns(AuricleWarning, match="QUALITY COLLAPSED"):
        result = CliRunner().invoke(app, [*arguments, *paper])
    for shown in ("2.67x smaller", "Whole model", "Perplexity", "Latency", "your files"):
        assert shown in result.stdout
    assert contents(source) == before
    with pytest.raises(OSError, match="no file named"):
        transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "out")


def test_two_runs_give_the_same_bytes_and_keep_the_users_own_files(compressed, tmp_path):
    compressed()
    (tmp_path / "small" / "notes.md").write_text("mine")
    first = contents(tmp_path / "small")
    compressed()
    assert contents(tmp_path / "small") == first


def test_a_failure_while_writing_leaves_the_earlier_model(compressed, tmp_path, monkeypatch):
    compressed()
    first = contents(tmp_path / "small")

    def full(*_):
        raise SafetensorError("I/O error: No space left on device")

    monkeypatch.setattr("auricle.compress.serialisation.save_file", full)
    with pytest.raises(ModelError, match="No space"):
        compressed(ratio=5)
    assert contents(tmp_path / "small") == first


def test_what_cannot_be_compressed_is_refused_and_nothing_is_written(compressed, tmp_path):
    compressed()
    source, out = tmp_path / "source", tmp_path / "out"
    (short := tmp_path / "short.txt").write_text("Too short.")
    for model, folder, options, message in [
        (source, out, {"ratio": 500}, "out of reach: .* gives at most"),
        (source, out, {"basis": "white"}, "calibrated or none"),
        (source, out, {"calibration": [short]}, "at least 32 tokens"),
        (source, out, {"calibration_tokens": 10**9}, "from 1 to 65536"),
        (source, source, {}, "holds other files"),
        (source, source / "inside", {}, "own folder"),
        (source, short, {}, "a file"),
    ]:
        with pytest.raises(OptionError, match=message):
            compress.compress_model(model, folder, **options)
    with pytest.raises(FormatError, match="encoding is not"):
        compress.compress_model(source, out, calibration=[source / "model.safetensors"])
    with pytest.raises(TypeError, match="unexpected keyword argument 'name'"):
        compress.compress_model(source, out, name="int8")
    with pytest.raises(ModelError, match="already compressed"):
        compress.compress_model(tmp_path / "small", out)
    with pytest.raises(ModelError, match="not a compressed model"):
        compress.load(source)
    config = json.loads((source / "config.json").read_text())
    for change, message in [
        ({"model_type": "t5"}, "t5 models are not supported, only gpt2"),
        ({"architectures": ["BertModel"]}, "architecture BertModel"),
        ({"n_layer": 2}, "the weights lack transformer.h.1"),
        ({"n_embd": 16}, "cannot be opened"),
    ]:
        (source / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(ModelError, match=message):
            compress.compress_model(source, out)
    (source / "model.safetensors").rename(source / "pytorch_model.bin")
    with pytest.raises(ModelError, match="only safetensors"):
        compress.compress_model(source, out)
    assert not out.exists()


def test_damage_is_named(compressed, tmp_path):
    compressed()
    weights, card = "compressed.safetensors", "compression.json"
    for name, damage, message in [
        (weights, lambda x: x[:-100], "damaged"),
        (weights, lambda x: x[:-1] + bytes([x[-1] ^ 1]), "checksum"),
        (weights, None, "missing"),
        (card, None, "no such file"),
        (card, lambda x: x[:50], "not valid JSON"),
        (card, lambda x: x.replace(b'version": 1', b'version": 9'), "newer Auricle"),
        (card, lambda x: x.replace(b'"bits": 8', b'"bits": 4'), "damaged"),
        (card, lambda x: x.replace(b'"integers"', b'"other"'), "damaged"),
        (card, lambda x: x.replace(b'"mean",', b""), "damaged"),
        (card, lambda x: x.replace(b'"tied"', b'"input"'), "lack tables.input"),
        ("config.json", lambda x: x.replace(b'size": 700', b'size": 701'), "size"),
        ("config.json", None, "no such file"),
    ]:
        shutil.copytree(tmp_path / "small", copy := tmp_path / "copy", dirs_exist_ok=True)
        path = copy / name
        path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
        with pytest.raises(ModelError, match=message):
            compress.load(copy)
