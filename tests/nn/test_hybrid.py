"""The paper's recogniser, its search and its diarizers, against formulas and brute force."""

from dataclasses import replace
from itertools import groupby, permutations, product

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from torch.nn import functional

from auricle.base.arrays import runs
from auricle.nn.activity import (
    EndToEndDiarizer,
    LinearDiarizer,
    frame_errors,
    permutation_free_loss,
)
from auricle.nn.disentangle import DisentangledLayer, slowness_penalty
from auricle.nn.hybrid import PAPER, HybridRecogniser, HybridSize
from auricle.nn.joint_search import CtcPrefixes, greedy_ctc, joint_search

TOY = HybridSize(16, 2, 16, 1, 16, 4, dropout=0.0)


def toy(seed=0, **options):
    torch.manual_seed(seed)
    return HybridRecogniser(3, TOY, **options).eval()


def test_the_papers_size_has_about_29_million_parameters():
    with torch.device("meta"):
        count = sum(p.numel() for p in HybridRecogniser(5000, PAPER).parameters())
    assert count == pytest.approx(29e6, rel=0.03)


def test_the_loss_is_equation_4_and_padding_changes_nothing():
    model, clips = toy(constrained=[1]), [torch.randn(37, 80), torch.randn(22, 80)]
    texts = [torch.tensor([1, 2, 2]), torch.tensor([2])]
    batch = torch.nn.utils.rnn.pad_sequence(clips, True, 9.0)
    losses = model.losses(model.encode(batch, batch[..., 0] == 9), texts)
    expected = 0
    for clip, text in zip(clips, texts, strict=True):
        alone = model.encode(clip[None])
        scores = model.ctc_scores(alone.states)[0]
        ctc = functional.ctc_loss(scores, text, (len(scores),), (len(text),), reduction="sum")
        said = model.decode(functional.pad(text, (1, 0))[None], alone.states)[0].log_softmax(-1)
        right = said[range(len(said)), functional.pad(text, (0, 1))]
        attention = -(0.9 * right + 0.1 * said.mean(1)).sum()
        expected += (0.3 * ctc + 0.7 * attention + slowness_penalty(alone.heads[1][:, 3])) / 2
    torch.testing.assert_close(losses.total(), expected)
    assert toy(constrained=[]).losses(model.encode(batch), texts).penalty == 0
    with pytest.raises(ValueError, match="from 0 to 1"):
        toy(constrained=[2])


@settings(max_examples=20)
@given(st.lists(st.integers(1, 2), max_size=3), st.integers(0, 99))
def test_ctc_prefixes_equal_the_sum_over_all_paths(text, seed):
    scores = torch.randn(5, 3, generator=torch.manual_seed(seed)).double().log_softmax(-1)
    expected = torch.zeros(3, dtype=torch.double)
    for path in product(range(3), repeat=5):
        spelled = [token for token, _ in groupby(path) if token] + [0]
        if spelled[: len(text)] == text:
            expected[spelled[len(text)]] += scores[range(5), path].sum().exp()
    prefixes = CtcPrefixes.empty(scores)
    for token in text:
        prefixes = prefixes.extended(torch.tensor([0]), torch.tensor([token]))
    torch.testing.assert_close(prefixes.log_probabilities(torch.arange(3)[None])[0].exp(), expected)


@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_a_wide_search_finds_the_best_of_all_texts(seed):
    model = toy(seed)
    model.ctc.weight *= 8
    model.output[1].bias[0] = -2
    states = model.encode(torch.randn(1, 16, 80) * 9).states

    def score(text):
        losses = model.losses(
            model.encode(torch.zeros(1, 16, 80))._replace(states=states), [text], 0
        )
        return -(0.3 * losses.ctc + 0.7 * losses.attention) if losses.ctc else -torch.inf

    texts = [torch.tensor(x, dtype=torch.long) for n in range(5) for x in product((1, 2), repeat=n)]
    assert joint_search(model, states[0], beam=16) == max(texts, key=score).tolist()


def test_greedy_ctc_joins_repeats_and_drops_blanks():
    assert greedy_ctc(torch.eye(3)[[0, 1, 1, 0, 1, 2, 2]]) == [1, 1, 2]


@given(st.integers(1, 3), st.integers(0, 99))
def test_the_permutation_free_loss_is_the_least_over_all_orders(speakers, seed):
    torch.manual_seed(seed)
    logits, targets = torch.randn(2, 6, speakers), (torch.rand(2, 6, speakers) > 0.5).float()
    padding, least = torch.arange(6) >= torch.tensor([[6], [4]]), 0
    for x, y, n in zip(logits, targets, (6, 4), strict=True):
        least += min(
            functional.binary_cross_entropy_with_logits(x[:n], y[:n, list(order)]) * n
            for order in permutations(range(speakers))
        )
    torch.testing.assert_close(permutation_free_loss(logits, targets, padding), least / 10)


@settings(max_examples=20)
@given(st.integers(0, 99))
def test_frame_errors_equal_pyannotes(seed):
    logits, targets = torch.randn(2, 1, 30, 3, generator=torch.manual_seed(seed))
    sides = Annotation(), Annotation()
    for (side, x), speaker in product(zip(sides, (targets, logits), strict=True), range(3)):
        for start, end in runs(x[0, :, speaker].numpy() > 0):
            side[Segment(start, end), speaker] = speaker
    theirs = DiarizationErrorRate()(*sides, uem=Timeline([Segment(0, 30)]), detailed=True)
    expected = [theirs[x] for x in ("missed detection", "false alarm", "confusion", "total")]
    assert list(frame_errors(logits, (targets > 0).float())) == expected


def test_the_linear_diarizer_trains_only_the_slow_heads_rows_and_its_decoder():
    model = LinearDiarizer(DisentangledLayer(16, 4, 8))
    model(torch.randn(2, 9, 16))[0].square().sum().backward()
    rows = model.layer.attention.value.weight.grad.abs().sum(1) > 0
    assert rows.tolist() == [False] * 12 + [True] * 4
    assert model.layer.attention.output.weight.grad is None


def test_the_benchmark_gives_a_frame_for_each_of_the_recognisers():
    features = torch.randn(1, 41, 80)
    frames = HybridRecogniser(3, replace(TOY, layers=1))(features)[0].shape[1]
    assert EndToEndDiarizer(width=8, layers=1)(features).shape == (1, frames, 2)
