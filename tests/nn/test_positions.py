import math

import pytest
import torch
from torch.nn import functional
from transformers.models.bloom.modeling_bloom import build_alibi_tensor
from transformers.models.gptj.modeling_gptj import apply_rotary_pos_emb, create_sinusoidal_positions
from transformers.models.t5.modeling_t5 import T5Attention

from auricle.nn.positions import SCHEMES, LearnLin, alibi_slopes, create

HEADS, WIDTH, LAYERS = 4, 32, 2
every_scheme = pytest.mark.parametrize("name", SCHEMES)
either_way = pytest.mark.parametrize("causal", [False, True])


def scheme(name, **options):
    """With weights away from their first values, which are zero for several."""
    torch.manual_seed(0)
    made = create(name, HEADS, WIDTH, LAYERS, **options).double()
    for weight in made.parameters():
        weight.data += 0.05 * torch.rand_like(weight)
    return made


def projections(frames):
    torch.manual_seed(1)
    return torch.randn(3, 2, HEADS, frames, WIDTH // HEADS, dtype=torch.float64)


@pytest.mark.parametrize(
    ("name", "count"),
    {
        **dict.fromkeys(["none", "sinusoidal", "rope", "alibi"], 0),
        **{"bert": 1_048_576, "gauss": 8, "t5": 256, "tisa": 480},
        **{"da": 16, "kerple": 16, "learnlin": 8},
    }.items(),
)
def test_the_published_parameter_counts(name, count):
    assert sum(weight.numel() for weight in create(name, 8, 256, 4).parameters()) == count


FORMULAS = {
    "none": lambda p, h, score, i, j: score,
    "gauss": lambda p, h, score, i, j: score - (i - j) ** 2 / (2 * p.log_sigma[h].exp() ** 2),
    "kerple": lambda p, h, score, i, j: score - p.r1[h] * torch.log(1 + p.r2[h] * abs(i - j)),
    "alibi": lambda p, h, score, i, j: score - 2 ** (-8 * (h + 1) / HEADS) * abs(i - j),
    "learnlin": lambda p, h, score, i, j: score + p.beta[h] * abs(i - j),
    "da": lambda p, h, score, i, j: (
        score.relu() * (1 + p.v[h].exp()) / (1 + (p.v[h] - p.w[h] * abs(i - j)).exp())
    ),
    "tisa": lambda p, h, score, i, j: (
        score + (p.height * (-p.sharpness.abs() * (j - i - p.centre) ** 2).exp())[1, h].sum()
    ),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_logits_follow_the_formula(name):
    positions, (query, key, _) = scheme(name), projections(12)
    logits = positions.logits(query, key, layer=1)
    for h, i, j in [(0, 0, 11), (1, 7, 2), (2, 5, 5), (3, 3, 4), (3, 11, 0)]:
        score = query[1, h, i] @ key[1, h, j] / math.sqrt(WIDTH / HEADS)
        torch.testing.assert_close(logits[1, h, i, j], FORMULAS[name](positions, h, score, i, j))


@either_way
def test_t5_buckets_are_those_of_transformers(causal):
    offsets = torch.arange(-4000, 4000)
    wanted = T5Attention._relative_position_bucket(offsets, bidirectional=not causal)
    assert torch.equal(create("t5", 8, causal=causal).buckets(offsets), wanted)


def test_one_second_never_trains_the_far_t5_buckets():
    positions, (query, key, value) = scheme("t5"), projections(64)
    positions.attend(query, key, value).square().sum().backward()
    untouched = (positions.table.grad == 0).all(0).nonzero().flatten().tolist()
    assert untouched == [14, 15, 16, 30, 31]  # 16 would be a later frame at no distance.


def test_rope_and_the_sinusoids_are_those_of_gpt_j():
    query, key, _ = projections(40).float()
    sin, cos = create_sinusoidal_positions(40, WIDTH // HEADS)[None].chunk(2, -1)
    turned = [
        apply_rotary_pos_emb(x.transpose(1, 2), sin, cos).transpose(1, 2) for x in (query, key)
    ]
    wanted = turned[0] @ turned[1].mT / math.sqrt(WIDTH / HEADS)
    torch.testing.assert_close(create("rope", HEADS).logits(query, key), wanted)
    table = create("sinusoidal", HEADS).embed(torch.zeros(1, 30, WIDTH // HEADS), start=10)
    torch.testing.assert_close((table[..., 0::2], table[..., 1::2]), (sin[:, 10:], cos[:, 10:]))


def test_alibi_slopes_are_those_of_bloom():
    wanted = build_alibi_tensor(torch.ones(1, 2), 8, torch.float32)[:, 0, 1]
    torch.testing.assert_close(alibi_slopes(8), wanted)


@either_way
@pytest.mark.parametrize(
    ("options", "other"),
    [({}, "none"), ({"init": "alibi"}, "alibi"), ({"negative": True}, "alibi")],
)
def test_learnlin_holds_no_pos_and_alibi(options, other, causal):
    inputs = projections(20).float()
    found = LearnLin(HEADS, causal=causal, **options).attend(*inputs)
    torch.testing.assert_close(found, create(other, HEADS, causal=causal).attend(*inputs))


@either_way
def test_no_pos_is_pytorchs_attention(causal):
    inputs = projections(300)
    wanted = functional.scaled_dot_product_attention(*inputs, is_causal=causal)
    torch.testing.assert_close(scheme("none", causal=causal).attend(*inputs), wanted)


@every_scheme
@either_way
@pytest.mark.parametrize("span", [None, 9])
def test_blocks_and_cached_keys_equal_the_whole(name, causal, span):
    positions, (query, key, value) = scheme(name, causal=causal, span=span), projections(270)
    whole = positions.logits(query, key)
    offsets = torch.arange(270) - torch.arange(270)[:, None]
    hidden = (offsets > 0) & causal | (offsets.abs() > (span or 270))
    assert torch.equal(whole.isinf(), hidden.expand_as(whole))
    torch.testing.assert_close(positions.attend(query, key, value), whole.softmax(-1) @ value)
    torch.testing.assert_close(
        positions.logits(query[:, :, 50:53], key, start=50), whole[:, :, 50:53]
    )


@every_scheme
def test_padding_is_ignored_and_every_weight_learns(name):
    positions, inputs = scheme(name, span=5), projections(30)
    padding = (torch.arange(30) >= 20).expand(2, 30)
    padded = positions.attend(*inputs, padding=padding)
    torch.testing.assert_close(padded[:, :, :20], positions.attend(*inputs[:, :, :, :20]))
    assert padded.isfinite().all()
    if weights := list(positions.parameters()):
        (padded.square().sum() + positions.embed(torch.ones(1, 3, WIDTH)).sum()).backward()
        assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in weights)


def test_bounds_on_weights_hold_under_any_push():
    negative, kerple = LearnLin(HEADS, negative=True), create("kerple", HEADS)
    optimiser = torch.optim.Adam([*negative.parameters(), *kerple.parameters()], 0.5)
    for _ in range(30):
        optimiser.zero_grad()
        sum(-made.bias(torch.arange(5)).sum() for made in (negative, kerple)).backward()
        optimiser.step()
    assert (negative.slopes < 0).all()
    torch.testing.assert_close(
        kerple.bias(torch.ones(1)), torch.full((HEADS, 1), -0.01 * math.log(1.01))
    )


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: create("nope", 8), "choose from none, sinusoidal"),
        (lambda: create("alibi", 0), "must be positive"),
        (lambda: create("learnlin", 8, init="one"), "init must be"),
        (lambda: create("bert", 8, 4).embed(torch.zeros(1, 4097, 4)), "4096 rows"),
        (lambda: create("alibi", 8).attend(*projections(3)), "8 heads"),
        (lambda: scheme("tisa").attend(*projections(3), layer=2), "layer 2"),
    ],
)
def test_misuse_is_named(use, message):
    with pytest.raises(ValueError, match=message):
        use()
