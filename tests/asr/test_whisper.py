"""The graphs and the search, against Transformers."""

import json

import numpy as np
import pytest
import torch
from torch.nn.functional import gelu
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from auricle import Pipeline
from auricle.asr.registry import find_model
from auricle.asr.whisper import cross_attention
from auricle.asr.whisper import states as states_module
from auricle.asr.whisper.model import Decoder, Whisper
from auricle.asr.whisper.search import SearchRules, search
from auricle.audio.spectra import log_mel
from auricle.errors import ModelError, OptionError
from auricle.runtime.graph import Graph
from auricle.runtime.sessions import Session
from auricle.runtime.workers import Job

OPENING = [50258, 50259, 50359, 50363]
END = 50257


@pytest.fixture(scope="module")
def tiny():
    return Whisper(find_model("tiny"), "float32")


@pytest.fixture(scope="module")
def oracle(tiny):
    load = WhisperForConditionalGeneration.from_pretrained
    return load(tiny.checkpoint.folder, attn_implementation="eager").eval()


def features(model, samples):
    return torch.from_numpy(log_mel(samples, model.config.mel_bands, 480_000))[None]


def states(model, samples):
    return model.run(samples, Job()).states


def decode(model, clips, beams=1, limit=100):
    suppressed = np.array([token for token in model.config.suppressed if token < END])
    decoder = Decoder(model, [states(model, clip) for clip in clips], Job(), beams)
    rules = SearchRules(END, suppressed, np.array([220, END]), beams)
    return search(decoder, OPENING, [limit] * len(clips), rules)


def stepwise(model, samples, tokens):
    """Logits after tokens[:2], then after each token alone, then after the last three at once."""
    decoder, cuts = Decoder(model, [states(model, samples)], Job()), [2, *range(3, len(tokens) - 2)]
    fed = [decoder.feed(part[None]) for part in np.split(np.array(tokens), cuts)]
    logits, attention = (np.concatenate(side) for side in zip(*fed, strict=True))
    return [cut - 1 for cut in [*cuts, len(tokens)]], logits, attention


def test_float32_logits_and_attention_equal_transformers(tiny, oracle, a):
    processor = WhisperProcessor.from_pretrained(tiny.checkpoint.folder)
    tokens = OPENING + processor.tokenizer.encode(" " + a[1], add_special_tokens=False)[:12]
    mel = processor(a[0], sampling_rate=16_000, return_tensors="pt").input_features
    with torch.no_grad():
        expected = oracle(mel, decoder_input_ids=torch.tensor([tokens]), output_attentions=True)
    places, logits, attention = stepwise(tiny, a[0], tokens)
    np.testing.assert_allclose(logits, expected.logits[0, places], atol=5e-3)
    heads = [expected.cross_attentions[i][0, h, places] for i, h in tiny.config.alignment_heads]
    np.testing.assert_allclose(attention, np.stack(heads, axis=1), atol=1e-3)


@pytest.mark.parametrize("beams", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_float32_tokens_equal_transformers(tiny, oracle, a, b, beams):
    clips = [a[0][:40_000], b[0], a[0]]
    for clip, found in zip(clips, decode(tiny, clips, beams), strict=True):
        expected = oracle.generate(features(tiny, clip), language="en", num_beams=beams)[0]
        assert list(found.tokens) == [token for token in expected.tolist() if token < END]
        assert found.stop == "end"


@pytest.mark.slow
def test_int8_keeps_the_tokens_and_windows_do_not_affect_each_other(tiny, a, b):
    int8 = Whisper(find_model("tiny"))
    together = decode(int8, [a[0][:40_000], b[0], a[0]])
    (alone,) = decode(int8, [a[0]])
    assert alone.tokens == together[2].tokens == decode(tiny, [a[0]])[0].tokens
    assert alone.avg_logprob == pytest.approx(together[2].avg_logprob, abs=0.01)


def test_the_token_limit_stops_a_search(tiny, a):
    (found,) = decode(tiny, [a[0]], beams=2, limit=5)
    assert (len(found.tokens), found.stop, len(found.attention)) == (5, "limit", 6)


KINDS = {
    "sharded": {"shard": "200KB"},
    "float16": {"dtype": torch.float16},
    "bfloat16": {"dtype": torch.bfloat16},
    "128 bands": {"num_mel_bins": 128, "vocab_size": 51866},
    "English only": {"vocab_size": 51864},
    "distilled": {"encoder_layers": 4, "decoder_layers": 1},
    "untied output": {"tie_word_embeddings": False},
    "no tokenizer.json": {"tokens": ("vocab.json", "merges.txt", "added_tokens.json")},
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_checkpoint(kind, random_whisper, a):
    folder, model = random_whisper(**KINDS[kind])
    tokens = [*OPENING, 11, 222, 3333, 44444]
    for precision, tolerance in (("float32", 1e-4), ("int8", 0.08)):
        ours = Whisper(find_model(folder), precision)
        places, logits, _ = stepwise(ours, a[0], tokens)
        with torch.no_grad():
            output = model(features(ours, a[0]), decoder_input_ids=torch.tensor([tokens]))
        expected = output.logits[0, places].numpy()
        assert np.linalg.norm(logits - expected) / np.linalg.norm(expected) < tolerance
    # Random weights babble, so this also shows that the guards end.
    transcript = Pipeline(folder).transcribe(a[0][:40_000], speakers="off")
    assert all(0 <= word.start <= word.end <= 2.5 for word in transcript.words)
    assert transcript.duration == 2.5


def test_an_english_only_model_gets_no_language_token(random_whisper, a, monkeypatch):
    pipeline = Pipeline(random_whisper(vocab_size=51864)[0])
    for keywords in ({"language": "de"}, {"task": "translate"}):
        with pytest.raises(OptionError, match="only English"):
            pipeline.prepare(**keywords)
    fed, feed = [], Decoder.feed
    monkeypatch.setattr(Decoder, "feed", lambda self, t: fed.append(t.tolist()) or feed(self, t))
    pipeline.transcribe(a[0][:20_000], speakers="off")
    assert fed[:2] == [[[50258]], [[50363]]]


def test_alignment_heads_of_a_teacher_are_left_out(random_whisper):
    folder, _ = random_whisper(decoder_layers=1)
    (folder / "generation_config.json").write_text(json.dumps({"alignment_heads": [[7, 1]]}))
    assert Whisper(find_model(folder)).config.alignment_heads == ((0, 0), (0, 1), (0, 2))


@pytest.mark.slow
def test_thinned_padding_changes_the_states_less_than_no_padding_does(tiny, a):
    int8, frames = Whisper(find_model("tiny")), len(a[0]) // 320
    exact = tiny.run(a[0], Job())
    thinned, bare = (int8.run(a[0], Job(), padded=padded) for padded in (True, False))
    for part in ("states", "layers", "early"):
        assert getattr(thinned, part).shape == getattr(exact, part).shape
    errors = [
        np.linalg.norm((x.states[0, :frames] - exact.states[0, :frames]) / exact.states.std())
        for x in (thinned, bare)
    ]
    assert errors[0] < 0.85 * errors[1]


@pytest.mark.parametrize("sharpness", [0.001, 0.1, 0.3])
def test_attention_in_bytes_follows_the_formula_for_broad_and_sharp_heads(sharpness):
    rng = np.random.default_rng(0)
    sizes = np.where(np.arange(64) < 2, 30, 1)  # A few channels are huge, as in Whisper.
    windows = (rng.normal(size=(2, 1, 1500, 64)) * sizes + sizes).astype("f4")
    queries = (rng.normal(size=(2, 6, 64)) * sharpness / sizes).astype("f4")
    graph = Graph()
    cross_attention.add_inputs(graph, 64, int8=True)
    read, _ = cross_attention.attend(graph, graph.input("q", [2, 6, 64]), 64, int8=True)
    graph.output("read", read)
    inputs = states_module.step_inputs(list(windows), int8=True)
    (read,) = Session(graph.serialise()).run(q=queries, **inputs)
    q, s = torch.tensor(queries), torch.tensor(windows[:, 0])
    expected = torch.nn.functional.scaled_dot_product_attention(q, s, s, scale=1).numpy()
    assert np.abs((read - expected) / sizes).max() < 0.02 + sharpness / 5


def test_changed_weights_are_converted_again(random_whisper):
    first = Whisper(find_model(random_whisper()[0]))
    second = Whisper(find_model(random_whisper(init_std=0.2)[0]))
    assert first.graphs.folder != second.graphs.folder
    assert first.weights_hash != second.weights_hash


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", '{"model_type": "bert"}', "a bert model, not Whisper"),
        ("config.json", '{"model_type": "whisper"}', "missing or malformed"),
        ("config.json", "{", "not valid JSON"),
        ("model.safetensors", "not tensors", "damaged safetensors"),
        ("model.safetensors", None, "only safetensors"),
        ("tokenizer.json", None, "needs a readable tokenizer"),
    ],
)
def test_a_broken_checkpoint_names_the_cause(name, content, message, random_whisper):
    folder, _ = random_whisper()
    (folder / name).unlink()
    if content:
        (folder / name).write_text(content)
    with pytest.raises(ModelError, match=message):
        Pipeline(folder).prepare(speakers="off")


def test_coarse_layers_equal_transformers_at_any_length(tiny, oracle, a):
    encoder, samples = oracle.model.encoder, a[0][:20_000]
    for length, found in (
        (480_000, tiny.run(samples, Job()).layers),
        (20_480, tiny.run(samples, Job(), padded=False).layers),
    ):
        mel = torch.from_numpy(log_mel(samples, 80, length))[None]
        with torch.no_grad():
            x = gelu(encoder.conv2(gelu(encoder.conv1(mel)))).transpose(1, 2)
            places = encoder.embed_positions.weight[: x.shape[1]]
            layers = [x + places]
            for layer in encoder.layers:
                output = layer(layers[-1], None)
                layers.append(output[0] if isinstance(output, tuple) else output)
        wanted = (torch.cat(layers) - places).unflatten(1, (-1, 4)).mean(2).detach().numpy()
        np.testing.assert_allclose(found, wanted, atol=0.01, rtol=0.01)
