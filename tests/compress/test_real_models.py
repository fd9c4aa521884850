"""Published models, with an eighth of the usual calibration to be quick."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import torch
import transformers
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from auricle import Transcript, compress
from auricle.asr.registry import find_model
from auricle.asr.whisper.model import Decoder, Whisper
from auricle.audio.recording import read_audio
from auricle.compress.pretrained import Pretrained
from auricle.errors import ModelError, OptionError
from auricle.evaluation.words import word_errors
from auricle.runtime.workers import Job
from tests.compress.conftest import TEXT
from tests.helpers import ROOT

pytestmark = pytest.mark.slow

CLIP = ROOT / "examples" / "interview.flac"
SAID = "Thanks for coming in today. Can you tell me how the bakery got started?"


class Largest(TorchDispatchMode):
    """The most floats that any one real tensor has held."""

    floats = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        made = [x for x in tree_leaves(result) if isinstance(x, torch.Tensor) and not x.is_meta]
        self.floats = max([self.floats, *(x.numel() for x in made if x.is_floating_point())])
        return result


def smaller(name, folder, **options):
    report = compress.compress_model(
        name, folder, **{"ratio": 6, "calibration_tokens": 512} | options
    )
    assert 6 <= report.ratio < 7.5
    assert not report.collapsed
    return report


@pytest.mark.parametrize(
    ("name", "method"), [("distilgpt2", "auto"), ("HuggingFaceTB/SmolLM2-135M", "mixed")]
)
@torch.no_grad()
def test_a_language_model_keeps_its_perplexity_and_never_holds_the_table(name, method, tmp_path):
    (text := tmp_path / "own.txt").write_text((ROOT / "docs" / "usage.md").read_text())
    own = [text] if method == "mixed" else []
    report = smaller(name, folder := tmp_path / "small", method=method, calibration=own)
    tokenizer = compress.load_tokenizer(folder)
    tracemalloc.start()
    with Largest() as largest:
        model = compress.load(folder)
        generator = transformers.pipeline("text-generation", model, tokenizer=tokenizer)
        (written,) = generator("Once upon a", max_new_tokens=2, do_sample=False)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert written["generated_text"].startswith("Once upon a time")
    assert largest.floats < report.table_bytes[0] / 4 / 10
    assert peak - held < report.table_bytes[0] / 2
    modules = torch.nn.ModuleList([model.get_input_embeddings(), model.get_output_embeddings()])
    assert (
        report.table_bytes[1]
        <= sum(x.nbytes for x in modules.buffers())
        <= report.table_bytes[0] / 6
    )

    ids = tokenizer(TEXT, return_tensors="pt").input_ids[:, :256]
    original = Pretrained.open(name).model
    assert abs(model(ids, labels=ids).loss - original(ids, labels=ids).loss) < 0.03


def test_a_classifier_of_sentiment(tmp_path):
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    assert smaller(name, tmp_path, method="mixed").after.agreement > 0.95
    tokenizer = compress.load_tokenizer(tmp_path)
    classify = transformers.pipeline(
        "text-classification", compress.load(tmp_path), tokenizer=tokenizer
    )
    found = classify(["A wonderful, moving story.", "Tedious and badly written."])
    assert [one["label"] for one in found] == ["POSITIVE", "NEGATIVE"]


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    smaller("tiny", folder := tmp_path_factory.mktemp("whisper"), method="mixed")
    return folder


def test_whisper_in_transformers_and_in_the_runtime_agree(whisper, own_cache):
    model, tokenizer = compress.load(whisper), compress.load_tokenizer(whisper)
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(whisper)
    task, samples = "automatic-speech-recognition", read_audio(CLIP)[:76_000]
    recognise = transformers.pipeline(task, model, tokenizer=tokenizer, feature_extractor=extractor)
    assert word_errors([SAID], [recognise(samples.copy())["text"]]).rate == 0

    ids = np.array([[50258, 50259, 50359, 50363, 2561]])
    runtime = Whisper(find_model(whisper), "float32")
    states = runtime.run(samples, Job()).states
    with torch.no_grad():
        expected = model(
            encoder_outputs=(torch.tensor(states),), decoder_input_ids=torch.tensor(ids)
        )
    np.testing.assert_allclose(
        Decoder(runtime, [states], Job()).feed(ids)[0], expected.logits[:, -1], atol=2e-3
    )
    with pytest.raises(OptionError, match="timestamp"):
        compress.add_token(model, tokenizer, "Auricle")


def test_whisper_transcribes_without_torch_and_never_says_a_removed_token(
    whisper, tmp_path, own_cache
):
    model, tokenizer = compress.load(whisper), compress.load_tokenizer(whisper)
    compress.remove_token(model, tokenizer, " bakery")
    compress.save(model, tokenizer, folder := tmp_path / "edited")
    code = "import sys; sys.modules['torch'] = None; from auricle.cli import main; main()"
    arguments = ["transcribe", CLIP, "--model", folder, "--speakers", "off", "-o", tmp_path]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True)
    text = Transcript.load(tmp_path / "interview.json").text
    assert word_errors([CLIP.with_suffix(".txt").read_text()], [text]).rate < 0.1
    runtime = Whisper(find_model(folder))
    logits, _ = Decoder(runtime, [np.zeros((1, 1500, 384), "f4")], Job()).feed(np.array([[50258]]))
    assert np.isneginf(logits).sum() == 1

    weights = folder / "compressed.safetensors"
    weights.write_bytes(weights.read_bytes()[:-8] + b"damaged!")
    with pytest.raises(ModelError, match="checksum"):
        Whisper(find_model(folder))


def test_whisper_takes_a_recording_and_text_and_the_papers_form_wrecks_it(tmp_path):
    (text := tmp_path / "words.txt").write_text(TEXT)
    options = {"method": "tensor-train", "basis": "none", "shape": (16, 24)}
    with pytest.warns(match="COLLAPSED"):
        report = compress.compress_model(
            "tiny", tmp_path / "out", calibration=[CLIP, text], calibration_tokens=128, **options
        )
    assert "your files" in report.checked_on
    assert report.after.perplexity > 3 * report.before.perplexity
