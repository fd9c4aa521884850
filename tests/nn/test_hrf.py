import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.utils.flop_counter import FlopCounterMode
from transformers import BertConfig, BertForMaskedLM, BertForSequenceClassification

from auricle.nn.hrf import ExpandedLinear, expand, fold, folded_state_dict

BERT = BertConfig(
    vocab_size=50, hidden_size=16, num_hidden_layers=2, num_attention_heads=2, intermediate_size=8
)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def train(model, loss):
    """Train for a few steps, and return their losses."""
    optimiser, losses = torch.optim.Adam(model.parameters(), 1e-2), []
    for _ in range(20):
        optimiser.zero_grad()
        losses.append(loss(model.train()))
        losses[-1].backward()
        optimiser.step()
    model.eval()
    return losses


def flops(model, x):
    with FlopCounterMode(display=False) as counter:
        model(x)
    return counter.get_total_flops()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(*[st.integers(1, 9)] * 3, st.integers(1, 3), st.booleans(), st.sampled_from([1, 200]))
def test_every_form_computes_the_chain_of_factors(m, n, ratio, depth, bias, rows):
    plain = nn.Linear(m, n, bias).double()
    x, wide = torch.randn(rows, m).double(), ExpandedLinear(plain, ratio, depth)
    assert [factor.out_features for factor in wide.factors] == [ratio * n] * depth + [n]
    chain, weights = nn.Sequential(*wide.factors)(x), list(wide.parameters())
    for found in (wide(x), wide.folded()(x)):
        torch.testing.assert_close(found, chain, atol=1e-10, rtol=0)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), weights) for y in (wide(x), chain))
    )
    torch.testing.assert_close(ExpandedLinear(plain, ratio, depth, preserve=True)(x), plain(x))


def test_two_factors_train_the_published_count():
    m, n, r = 4, 16, 8
    count = sum(weight.numel() for weight in ExpandedLinear(nn.Linear(m, n), r).parameters())
    assert count == r * n * (m + 1) + n * (r * n + 1)


@pytest.mark.parametrize(("kind", "tolerance"), [(torch.float32, 1e-5), (torch.float64, 1e-10)])
def test_a_transformers_model_trains_wide_and_loads_plain(kind, tolerance, tmp_path):
    plain = BertForSequenceClassification(BERT).to(kind).eval()
    model = expand(copy.deepcopy(plain), ["*.output.dense", "*.query", "classifier"], 4, 2)
    tokens, labels = torch.randint(50, (8, 6)), torch.arange(8) % 2
    losses = train(model, lambda model: model(tokens, labels=labels).loss)
    assert losses[-1] < losses[0] / 2
    wanted, cost = model(tokens).logits, flops(plain, tokens)

    plain.load_state_dict(folded_state_dict(model))
    assert isinstance(model.classifier, ExpandedLinear)
    fold(model).save_pretrained(tmp_path)
    for folded in (
        plain,
        model,
        BertForSequenceClassification.from_pretrained(tmp_path, dtype=kind),
    ):
        torch.testing.assert_close(folded(tokens).logits, wanted, atol=tolerance, rtol=0)
        assert flops(folded, tokens) == cost


def test_pytorchs_encoder_layer_which_reads_weights_directly():
    plain = nn.TransformerEncoderLayer(16, 2, 8, dropout=0, batch_first=True).eval()
    model = expand(copy.deepcopy(plain), lambda name, layer: True, ratio=2)
    assert isinstance(model.self_attn.out_proj, ExpandedLinear)
    before, x = copy.deepcopy(model.state_dict()), torch.randn(3, 5, 16)
    train(model, lambda model: (model(x) - x.flip(-1)).square().mean())
    assert not any(torch.equal(before[name], now) for name, now in model.state_dict().items())
    wanted = model.train()(x)
    plain.load_state_dict(folded_state_dict(model))
    with torch.no_grad():  # The fused kernel runs here.
        for found in (model.eval()(x), plain(x), nn.TransformerEncoder(model, 1)(x)):
            torch.testing.assert_close(found, wanted, atol=1e-5, rtol=0)


def test_an_activation_trains_but_cannot_be_folded():
    layer = nn.TransformerEncoderLayer(16, 2, 8, dropout=0, batch_first=True)
    expand(layer, "linear1")
    expand(layer, "linear2", activation="relu")
    x = torch.randn(3, 5, 16)
    first, second = layer.linear2.factors
    torch.testing.assert_close(layer.linear2(x[..., :8]), second(first(x[..., :8]).relu()))
    wanted = layer(x)
    with torch.no_grad():
        torch.testing.assert_close(layer.eval()(x), wanted)
    for folding in (fold, folded_state_dict):
        with pytest.raises(ValueError, match="activation"):
            folding(layer)
    assert isinstance(layer.linear1, ExpandedLinear)


def test_a_layer_used_twice_stays_one_and_a_frozen_one_stays_frozen():
    shared = nn.Linear(3, 3).requires_grad_(False)
    model = expand(nn.Sequential(shared, nn.Tanh(), shared), "0")
    assert model[0] is model[2]
    assert fold(model)[0] is model[2]
    assert type(model[0]) is nn.Linear
    assert not any(weight.requires_grad for weight in model.parameters())


@pytest.mark.parametrize(
    ("layers", "options", "message"),
    [
        (["*.query", "*.decoder"], {}, "cls.predictions.decoder shares its weights"),
        (["*.query", "*.linear2"], {}, r"no plain nn.Linear is named '\*.linear2'"),
        ("*.LayerNorm", {}, "no plain nn.Linear"),
        ([], {}, "no nn.Linear was chosen"),
        ("*.query", {"ratio": 0}, "whole numbers from 1"),
        ("*.query", {"activation": "tanh"}, "activation must be"),
    ],
)
def test_an_error_names_its_cause_and_changes_nothing(layers, options, message):
    model = BertForMaskedLM(BERT)
    with pytest.raises(ValueError, match=message):
        expand(model, layers, **options)
    assert not any(isinstance(module, ExpandedLinear) for module in model.modules())
