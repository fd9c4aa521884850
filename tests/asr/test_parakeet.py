"""Parakeet's features, graphs and search, against Transformers and against exhaustive search."""

import json
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import ParakeetFeatureExtractor, ParakeetForTDT

from auricle import Pipeline
from auricle.asr.parakeet import search as searching
from auricle.asr.parakeet.config import ParakeetConfig
from auricle.asr.parakeet.features import features
from auricle.asr.parakeet.model import Parakeet
from auricle.asr.parakeet.pruning import live_units
from auricle.asr.parakeet.recogniser import timed_words
from auricle.asr.parakeet.search import SearchRules, Token, search
from auricle.asr.protocol import DecodingOptions
from auricle.asr.registry import find_model, open_recogniser
from auricle.audio.windows import Window
from auricle.base.arrays import log_softmax
from auricle.errors import ModelError, OptionError
from auricle.runtime.workers import Job
from tests.helpers import RATE, lines, speech

NONE = np.zeros(0, int)


def extracted(samples):
    return ParakeetFeatureExtractor(feature_size=128)(
        samples, sampling_rate=RATE, return_tensors="pt"
    )


@torch.no_grad()
def by_transformers(model, samples):
    """The states, and each token with its frame and duration."""
    inputs = extracted(samples)
    encoded = model.get_audio_features(**inputs)
    states = encoded.pooler_output[0, : encoded.attention_mask.sum()].numpy()
    found = model.generate(**inputs, return_dict_in_generate=True)
    steps = zip(
        found.sequences[0],
        found.durations[0].cumsum(0) - found.durations[0],
        found.durations[0],
        strict=True,
    )
    return states, [tuple(map(int, x)) for x in steps if x[0] != model.config.blank_token_id]


def by_us(model, *clips):
    states = [model.run(samples, Job()).states for samples in clips]
    texts = search(partial(model.step, Job()), states, SearchRules(model.config, NONE))
    return states, [[token[:3] for token in tokens] for tokens in texts]


@pytest.mark.parametrize("length", [512, 16_000, 23_456])
def test_features_equal_transformers(a, length):
    samples = a[0][4000 : 4000 + length]
    theirs = extracted(samples)
    expected = theirs["input_features"][0, : theirs["attention_mask"].sum()]
    np.testing.assert_allclose(features(samples, 128), expected, atol=5e-3)


def test_only_units_that_never_fire_are_left_out():
    rng = np.random.default_rng(0)
    inward, outward = rng.normal(size=(128, 64)) / 8, rng.normal(size=(64, 128))
    bias, dead = np.zeros(128), rng.permutation(128)[:36]
    bias[dead] = -14
    outward[:, dead[1:]] /= 4
    outward[:, dead[0]] *= 4
    kept = live_units(inward, bias, outward)
    assert (len(kept), dead[0] in kept) == (96, True)
    inner = torch.nn.functional.silu(
        torch.tensor(rng.normal(size=(500, 64)) @ inward.T + bias)
    ).numpy()
    np.testing.assert_allclose(inner[:, kept] @ outward.T[kept], inner @ outward.T, atol=0.01)


@pytest.mark.parametrize("biases", [False, True])
def test_float32_equals_transformers_on_a_random_model(random_parakeet, a, b, biases):
    folder, reference = random_parakeet(
        attention_bias=biases, convolution_bias=biases, scale_input=biases
    )
    model, clips = (
        Parakeet(find_model(folder), "float32"),
        [a[0][:33_333], b[0][:9_000], a[0][:512]],
    )
    for clip, states, tokens in zip(clips, *by_us(model, *clips), strict=True):
        expected_states, expected_tokens = by_transformers(reference, clip)
        np.testing.assert_allclose(states, expected_states, atol=5e-3)
        assert len(states) == model.frame_count(len(clip))
        # Transformers sets no limit on the tokens of one frame, and a random model can pass ours.
        assert tokens[:10] == expected_tokens[:10]
    assert len(by_us(model, clips[0])[1][0]) > 5


def test_the_layers_that_a_head_reads_are_those_of_transformers(random_parakeet, a):
    folder, reference = random_parakeet()
    seen, samples = [], a[0][:16_000]
    reference.encoder.layers[-1].register_forward_hook(lambda *x: seen.append(x[2][0].detach()))
    by_transformers(reference, samples)
    layers = Parakeet(find_model(folder), "float32").run(samples, Job()).layers
    assert len(layers) == 7
    np.testing.assert_allclose(layers[-1], seen[0][: layers.shape[1]], atol=5e-3)


def test_int8_is_near_float32(random_parakeet, a):
    checkpoint = find_model(random_parakeet()[0])
    exact, rough = (Parakeet(checkpoint, x).run(a[0], Job()).states for x in ("float32", "int8"))
    assert 0 < np.linalg.norm(rough - exact) < 0.1 * np.linalg.norm(exact)


@pytest.mark.slow
def test_the_real_model_equals_transformers(auto, own_cache):
    checkpoint, samples = find_model("parakeet"), lines()[1][0]
    states, tokens = by_transformers(ParakeetForTDT.from_pretrained(checkpoint.folder), samples)
    (exact,), (exact_tokens,) = by_us(Parakeet(checkpoint, "float32"), samples)
    np.testing.assert_allclose(exact, states, atol=2e-3 * np.abs(states).max())
    assert exact_tokens == tokens
    (rough,), _ = by_us(Parakeet(checkpoint, "int8"), samples)
    # A token may move to the next frame, which changes both frames entirely.
    assert np.median(np.linalg.norm(rough - states, axis=1) / np.linalg.norm(states, axis=1)) < 0.2


TINY = ParakeetConfig(
    1, 1, 1, 1, False, 1, 1, vocabulary=3, blank=2, durations=(0, 1), max_symbols=2
)


@given(seed=st.integers(0, 999), frames=st.integers(1, 3))
def test_a_wide_beam_finds_the_likeliest_text_over_all_alignments(seed, frames):
    table = 1.5 * np.random.default_rng(seed).normal(size=(3, frames, 5))
    tokens, durations = log_softmax(table[..., :3]), log_softmax(table[..., 3:])
    texts = defaultdict(float)

    def walk(text, frame, symbols, probability):
        if frame == frames:
            texts[text] += probability
            return
        last = text[-1] if text else 2
        for token, step in np.ndindex(3, 2):
            moved = max(step, token == 2 or symbols == 1)
            own = probability * np.exp(tokens[last, frame, token] + durations[last, frame, step])
            walk(text if token == 2 else (*text, token), frame + moved, 0 if moved else 1, own)

    def step(last, states, inputs):
        at = inputs[:, 0].astype(int)
        return tokens[last, at], durations[last, at], states

    walk((), 0, 0, 1.0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searching, "_BEAM_WIDTH", 99)
        (found,) = search(step, [np.arange(frames)[:, None]], SearchRules(TINY, NONE, beams=999))
    assert texts[tuple(token.id for token in found)] == pytest.approx(max(texts.values()))


def test_a_model_that_never_moves_on_is_made_to():
    def step(last, states, inputs):
        return log_softmax(np.array([[9.0, 0, 0]])), log_softmax(np.array([[9.0, 0]])), states

    (found,) = search(step, [np.zeros((4, 1))], SearchRules(TINY, NONE))
    assert [token.frame for token in found] == [0, 0, 1, 1, 2, 2, 3, 3]


def test_the_blank_penalty_tips_a_close_choice():
    def step(last, states, inputs):
        return np.log([[0.4, 0.1, 0.5]]), np.log([[0.1, 0.9]]), states

    rules, frames = SearchRules(TINY, NONE), [np.zeros((2, 1))]
    assert [len(search(step, frames, replace(rules, blank_penalty=x))[0]) for x in (0, 1)] == [0, 2]


def test_words_take_their_times_from_their_letters():
    pieces = [" It", " costs", " $", "5", "0", ".", ""]
    steps = [(0, 1, 2), (1, 3, 4), (6, 7, 1), (2, 9, 1), (3, 10, 1), (4, 11, 2), (5, 20, 4)]
    words = timed_words(pieces, [Token(*x, np.log(0.5)) for x in steps], 1.7)
    assert [(x.word, x.probability) for x in words] == [
        (" It", 0.5),
        (" costs", 0.5),
        (" $50.", 0.5),
    ]
    np.testing.assert_allclose(
        [(x.start, x.end) for x in words], [(0.08, 0.24), (0.24, 0.56), (0.8, 1.04)]
    )


def test_a_long_window_is_decoded_in_pieces_and_a_language_keeps_its_script(random_parakeet):
    recogniser, frames = open_recogniser(random_parakeet()[0]), speech(*range(6))[0][: 930 * 512]
    window = Window(frames.reshape(-1, 512), np.arange(930), *np.ones((2, 930)))
    encoded = recogniser.encode(window, Job())
    free, english = (
        recogniser.decode([encoded], DecodingOptions(x), Job())[0].words for x in (None, "en")
    )
    assert [all(x.word.isascii() for x in words) for words in (free, english)] == [False, True]
    assert all(x.start <= x.end <= y.start + 1e-6 for x, y in pairwise(free))
    assert 25 < free[-1].end <= window.seconds + 1e-6


def test_what_it_cannot_do_is_refused(random_parakeet):
    folder = random_parakeet()[0]
    with pytest.raises(OptionError, match="does not know Japanese; --model auto does"):
        Pipeline(folder).prepare(language="de,ja")
    with pytest.raises(OptionError, match="not trained to translate"):
        Pipeline(folder).prepare(task="translate")
    config = json.loads((folder / "config.json").read_bytes())
    config["encoder_config"]["subsampling_factor"] = 4
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ModelError, match="subsampling_factor must be 8, not 4"):
        open_recogniser(folder)


@pytest.mark.filterwarnings("ignore::auricle.AuricleWarning")
def test_a_random_model_goes_through_files_and_live_audio(random_parakeet, a, monkeypatch):
    monkeypatch.setattr("auricle.asr.guards._is_sure", lambda *_: True)
    monkeypatch.setattr("auricle.asr.revision.contradicts", lambda *_: False)
    pipeline, options = Pipeline(random_parakeet()[0]), {"language": "en", "speakers": "off"}
    transcript = pipeline.transcribe(a[0], beam_size=2, **options)
    assert transcript.models == {"words": ("parakeet",)}
    live = pipeline.live(**options).follow(np.array_split(a[0], 5))
    for words in (transcript.words, [word for segment in live for word in segment.words]):
        assert len(words) > 2
        assert all(x.start <= x.end <= y.start + 1e-3 for x, y in pairwise(words))
