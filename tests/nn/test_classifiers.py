import pytest
import torch
from torch import nn
from torch.nn import functional

from auricle.nn import hrf
from auricle.nn.classifiers import MODELS, PLACEMENTS, SpeechFormer, cost, create, widen
from auricle.nn.classifiers.parts import Dropout, convolved
from auricle.nn.classifiers.speechformer import WindowAttention

every_model = pytest.mark.parametrize("name", MODELS)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_the_sizes():
    counts = [
        [cost(create(name, 4, size), 20).parameters for name in MODELS]
        for size in ("original", "lightweight")
    ]
    assert counts == [[680_404, 660_884, 420_324], [6_696, 8_044, 7_572]]
    assert cost(SpeechFormer(78, 4, (1, 0, 0, 0), 16, 4)).parameters == 3_672


def test_flops_by_hand():
    stem = 3 * 16 * (100 * 78 + 50 * 16 + 25 * 16)
    layer = 25 * (4 * 16 * 16 + 2 * 25 * 16 + 2 * 16 * 4)
    assert cost(create("conv-transformer", 4), 100).flops == 2 * (stem + layer + 16 * 4)


def test_the_transformer_layer_is_pytorchs():
    ours = create("conv-transformer", 4).layers[0].eval()
    theirs = nn.TransformerEncoderLayer(16, 4, 4, batch_first=True).eval()
    parts = (ours.attention.query, ours.attention.key, ours.attention.value)
    theirs.self_attn.in_proj_weight.data = torch.cat([part.weight for part in parts])
    theirs.self_attn.in_proj_bias.data = torch.cat([part.bias for part in parts])
    theirs.self_attn.out_proj = ours.attention.output
    theirs.linear1, theirs.linear2 = ours.feed_forward.first, ours.feed_forward.second
    x, padding = torch.randn(2, 9, 16), torch.arange(9) >= torch.tensor([[9], [5]])
    torch.testing.assert_close(ours(x, padding), theirs(x, src_key_padding_mask=padding))


def test_window_attention_is_banded_attention_over_zero_padded_keys():
    attention, x = WindowAttention(8, 2, 5), torch.randn(2, 31, 8)
    query, *others = attention.project(x)
    band = (torch.arange(31)[:, None] - torch.arange(-2, 33)).abs() <= 2
    padded = (functional.pad(part, (0, 0, 2, 2)) for part in others)
    wanted = functional.scaled_dot_product_attention(query, *padded, attn_mask=band)
    torch.testing.assert_close(attention(x), attention.merge(wanted))


@every_model
@pytest.mark.parametrize("length", [1, 6, 101, 137])
def test_padding_changes_nothing(name, length):
    model, x = create(name, 4).eval(), torch.randn(1, 230, 78)
    torch.testing.assert_close(model(x, torch.arange(230)[None] >= length), model(x[:, :length]))


def test_padding_does_not_enter_the_conformers_batch_statistics():
    means = []
    for frames in (40, 90):
        torch.manual_seed(0)
        model, x = create("conformer", 4).eval(), torch.randn(2, 90, 78)
        convolution = model.layers[0].convolution.train()
        model(x[:, :frames], (torch.arange(frames) >= 40).expand(2, -1))
        means.append(convolution.norm.running_mean)
    torch.testing.assert_close(*means)


@every_model
@pytest.mark.parametrize("placement", [*PLACEMENTS, "all"])
def test_every_placement_folds_to_the_plain_model(name, placement):
    plain, model = (create(name, 4).double().eval() for _ in range(2))
    if "-m" in placement and name != "conformer":
        with pytest.raises(ValueError, match="no placement"):
            widen(model, placement)
        return
    widen(model, placement, ratio=2, depth=2)
    blocks, per_block = 4 if name == "speechformer" else 1, 8 if name == "conformer" else 6
    wanted = {"qkv": 3 * blocks, "cls": 1, "all": per_block * blocks + 1}.get(placement, blocks)
    assert sum(isinstance(part, hrf.ExpandedLinear) for part in model.modules()) == wanted
    x = torch.randn(2, 30, 78).double()
    plain.load_state_dict(hrf.folded_state_dict(model))
    torch.testing.assert_close(plain(x), model(x), atol=1e-10, rtol=0)
    assert cost(model, 30).parameters > cost(plain, 30).parameters
    assert cost(hrf.fold(model), 30) == cost(plain, 30)


@pytest.mark.slow
@every_model
def test_a_widened_model_learns(name):
    model, labels = widen(create(name, 3), ["ffn1", "ffn2"]), torch.arange(12) % 3
    optimiser, pattern = torch.optim.AdamW(model.parameters(), 1e-2), torch.randn(3, 1, 78)[labels]
    for _ in range(25):
        optimiser.zero_grad()
        functional.cross_entropy(model(pattern + torch.randn(12, 24, 78)), labels).backward()
        optimiser.step()
    assert torch.equal(hrf.fold(model).eval()(pattern + torch.randn(12, 24, 78)).argmax(1), labels)


def test_the_quick_convolution_and_dropout_are_pytorchs():
    torch.manual_seed(0)
    x = torch.randn(2, 11, 4)
    for layer in (nn.Conv1d(4, 6, 3, 2, 1), nn.Conv1d(4, 4, 15, padding=7, groups=4)):
        torch.testing.assert_close(convolved(layer, x), layer(x.mT).mT)
    dropped = Dropout(0.1)(torch.ones(100_001, 4))
    assert dropped.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.1] * 4, abs=0.004)
