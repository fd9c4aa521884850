from itertools import pairwise

import pytest
import torch
from torch import nn
from torch.nn import functional
from transformers import BertConfig, BertModel, ViTConfig, ViTModel

from auricle.nn.laya import HEADS, LayaHead, LayerSummaries, ScalarMixHead, attach

SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 8,
}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def perceptron(*widths):
    return nn.Sequential(
        *(nn.Sequential(nn.Linear(m, n), nn.LayerNorm(n), nn.GELU()) for m, n in pairwise(widths))
    )


def test_the_size_of_the_authors_fashion_mnist_model():
    model = attach(perceptron(784, 512, 256, 128), "*", 10, torch.zeros(1, 784))
    counts = [sum(x.numel() for x in part.parameters()) for part in (model.summaries, model.head)]
    assert counts == [567_936, 143_341]


def test_the_scorer_sees_psi_and_the_mixture_does_not():
    head, layers = (
        LayaHead([5, 3], 4, 6, temperature=0.5, transform="mlp"),
        [torch.randn(7, 5), torch.randn(7, 3)],
    )
    z = [adapt(x) for adapt, x in zip(head.adapters, layers, strict=True)]
    u = [functional.gelu(head.transform[2](functional.gelu(head.transform[0](x)))) for x in z]
    alpha = (head.scorer[3](functional.gelu(head.scorer[1](torch.cat(u, 1)))) / 0.5).softmax(1)
    torch.testing.assert_close(
        head(layers), head.classifier(alpha[:, :1] * z[0] + alpha[:, 1:] * z[1])
    )
    torch.testing.assert_close(head.explain(layers).weights, alpha)


@pytest.mark.parametrize("kind", [LayaHead, ScalarMixHead])
def test_a_share_is_what_the_logit_loses_without_that_layer(kind):
    head, layers = kind([5, 3, 4], 4, 6).double(), [torch.randn(7, n).double() for n in (5, 3, 4)]
    found, adapted = head.explain(layers), head.adapted(layers)
    torch.testing.assert_close(found.logits, head(layers))
    for left_out in range(3):
        kept = found.weights * (torch.arange(3) != left_out)
        without = head.classifier(torch.einsum("bl,bld->bd", kept, adapted))
        torch.testing.assert_close(found.logits - without, found.shares[:, left_out])
    assert (found.weights.std(0) == 0).all() == (kind is ScalarMixHead)


@pytest.mark.parametrize("head", HEADS)
def test_every_head_trains_with_its_backbone(head):
    x = torch.randn(64, 2)
    labels, model = (x.prod(1) > 0).long(), attach(perceptron(2, 16, 8), "*", 2, x, head=head)
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(60):
        optimiser.zero_grad()
        functional.cross_entropy(model(x), labels).backward()
        optimiser.step()
    assert (model(x).argmax(1) == labels).float().mean() > 0.95
    assert all(weight.grad.any() for weight in model.summaries.parameters())


def test_berts_summaries_are_its_own_hidden_states_without_padding():
    bert, tokens = BertModel(BertConfig(vocab_size=20, **SMALL)).eval(), torch.randint(20, (1, 9))
    model = attach(bert, ["embeddings", "encoder.layer.*"], 2, {"input_ids": tokens})
    found = model.summaries(tokens, attention_mask=(torch.arange(9) < 6)[None].long())
    wanted = bert(tokens[:, :6], output_hidden_states=True).hidden_states
    torch.testing.assert_close(found, [x.mean(1) for x in wanted])
    assert model.explain(tokens).shares.shape == (1, 4, 2)


def test_a_vits_class_tokens():
    vit, images = (
        ViTModel(ViTConfig(image_size=8, patch_size=4, **SMALL)).eval(),
        torch.randn(2, 3, 8, 8),
    )
    blocks = [name for name, part in vit.named_modules() if type(part).__name__ == "ViTLayer"]
    wanted = vit(images, output_hidden_states=True).hidden_states[1:]
    torch.testing.assert_close(
        LayerSummaries(vit, blocks, "first")(images), [x[:, 0] for x in wanted]
    )


def test_attaching_leaves_the_backbone_as_it_was():
    net = nn.Sequential(
        nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.Dropout().eval()
    )
    images = torch.randn(2, 1, 6, 6)
    model = attach(net, ["0", "2"], 3, images)
    assert [part.training for part in net] == [True, True, True, False]
    assert net[1].num_batches_tracked == 0
    torch.testing.assert_close(model.summaries(images)[0], net[0](images).mean((2, 3)))
    assert not any(part._forward_hooks for part in net)


def test_misuse_is_named():
    x, shared = torch.zeros(1, 2), nn.Linear(2, 2)
    for use, message in [
        (lambda: attach(perceptron(2, 2), "blocks.*", 2, x), "some names are: 0, 0.0"),
        (lambda: attach(nn.Sequential(shared, shared), "0", 2, x), "ran 2 times"),
        (lambda: attach(perceptron(2, 2), "*", 2, x, head="top"), "choose from laya"),
        (lambda: attach(perceptron(2, 2), "*", 2, x, temperature=0), "temperature"),
        (lambda: attach(perceptron(2, 2), "*", 2, x, head="concat").explain(x), "only the heads"),
        (lambda: LayaHead([2, 2], 2)([x]), "made for 2 layers"),
    ]:
        with pytest.raises(ValueError, match=message):
            use()
