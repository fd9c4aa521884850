"""Each method inside a stock model, in each way that such a model is used."""

import copy
import io

import pytest
import torch
from torch import nn
from transformers import AttentionInterface, BertConfig, BertModel, LlamaConfig, LlamaForCausalLM

from auricle import compress
from auricle.nn import hrf, laya, positions
from auricle.nn.disentangle import DisentangledLayer, slowness_penalty

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LENGTHS = (9, 5, 2)
SIZES = {"vocab_size": 64, "hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 4}


def attention(module, query, key, value, mask, padding=None, **_):
    return module.scheme.attend(query, key, value, padding=padding).transpose(1, 2), None


AttentionInterface.register("scheme", attention)


class Model(nn.Module):
    """From (batch, time) tokens and their padding to a vector for each item, by way of `run`."""

    def __init__(self, run, body):
        super().__init__()
        self.run, self.body, self.embedding = run, body, nn.Embedding(64, 16)

    def forward(self, tokens, padding):
        return self.run(self, tokens, padding)


def mean(x, padding):
    return x.masked_fill(padding[..., None], 0).sum(1) / (~padding).sum(1, keepdim=True)


def encoder(batch_first=True):
    return nn.TransformerEncoder(
        nn.TransformerEncoderLayer(16, 4, 24, 0, batch_first=batch_first), 2
    )


def bert(**config):
    return BertModel(BertConfig(**SIZES, num_hidden_layers=2, **config))


def run_encoder(model, tokens, padding):
    return mean(model.body(model.embedding(tokens), src_key_padding_mask=padding), padding)


def run_bert(model, tokens, padding):
    return mean(model.body(tokens, attention_mask=~padding)[0], padding)


def run_scheme(model, tokens, padding):
    return mean(model.body(tokens, padding=padding)[0], padding)


def run_head(model, tokens, padding):
    return model.body(model.embedding(tokens), src_key_padding_mask=padding)


def run_head_time_first(model, tokens, padding):
    return model.body(model.embedding(tokens).transpose(0, 1), None, padding)


def run_bert_head(model, tokens, padding):
    return model.body(tokens, attention_mask=(~padding).long())


def run_slow_head(model, tokens, padding):
    hidden, slow = model.body[0](model.embedding(tokens), padding)
    return torch.cat(
        [mean(model.body[1](hidden, src_key_padding_mask=padding), padding), mean(slow, padding)], 1
    )


def with_scheme(name, model, **options):
    for module in list(model.modules()):
        if type(module).__name__ in ("BertSelfAttention", "LlamaAttention"):
            module.scheme = positions.create(name, 4, 16, **options)
            for weight in module.scheme.parameters():
                weight.data += 0.1 * torch.rand_like(weight)
    return model


def with_table(model):
    table = compress.compress_table(
        model.get_input_embeddings().weight.detach(), "tensor-train", error=0.5, shape=(4, 4)
    )
    model.set_input_embeddings(compress.TableEmbedding(table))
    return model


FRAMES, TOKENS = torch.zeros(2, 3, 16), torch.zeros(2, 3, dtype=torch.long)
MODELS = {
    "learnlin in BERT": lambda: Model(
        run_scheme, with_scheme("learnlin", bert(attn_implementation="scheme"))
    ),
    "kerple in BERT": lambda: Model(
        run_scheme, with_scheme("kerple", bert(attn_implementation="scheme"))
    ),
    "hrf in an encoder": lambda: Model(
        run_encoder, hrf.expand(encoder(), ["*.linear?", "*.out_proj"], 2)
    ),
    "hrf with an activation": lambda: Model(
        run_encoder, hrf.expand(encoder(), "*.linear2", 2, activation="relu")
    ),
    "hrf in BERT": lambda: Model(run_bert, hrf.expand(bert(), "*.output.dense", 2)),
    "laya on an encoder": lambda: Model(run_head, laya.attach(encoder(), "layers.*", 3, FRAMES)),
    "laya, time first": lambda: Model(
        run_head_time_first, laya.attach(encoder(False), "layers.*", 3, FRAMES)
    ),
    "laya on BERT": lambda: Model(run_bert_head, laya.attach(bert(), "encoder.layer.*", 3, TOKENS)),
    "slow head": lambda: Model(
        run_slow_head, nn.ModuleList([DisentangledLayer(16, 4, 24), encoder()])
    ),
    "table in BERT": lambda: Model(run_bert, with_table(bert())),
}


@pytest.fixture(params=MODELS)
def name(request):
    return request.param


@pytest.fixture
def model(name):
    torch.manual_seed(0)
    return MODELS[name]().eval()


def batch(lengths=LENGTHS):
    tokens = torch.randint(
        64, (len(lengths), max(lengths)), generator=torch.Generator().manual_seed(1)
    )
    return tokens, torch.arange(max(lengths)) >= torch.tensor(lengths)[:, None]


def alone(model, tokens, padding):
    """What each item gives by itself, without padding and off any fast path."""
    rows = (model(x[None, ~pad], pad[None, ~pad]) for x, pad in zip(tokens, padding, strict=True))
    return torch.cat(list(rows)).detach()


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_a_padded_batch_gives_what_each_item_gives_alone(model, mode):
    expected = alone(model, *batch())
    with mode():
        torch.testing.assert_close(model(*batch()), expected, atol=1e-5, rtol=1e-4)


def test_bfloat16_and_autocast(model):
    expected = alone(model, *batch())
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(model(*batch()).float(), expected, atol=0.08, rtol=0.05)
    found = model.bfloat16()(*batch())
    assert found.dtype == torch.bfloat16
    torch.testing.assert_close(found.float(), expected, atol=0.08, rtol=0.05)


def test_saving_loading_and_copying(model, name):
    torch.save(model.state_dict(), state := io.BytesIO())
    torch.save(model, whole := io.BytesIO())
    torch.manual_seed("table" not in name)  # A table's form is part of the module.
    (fresh := MODELS[name]().eval()).load_state_dict(torch.load(io.BytesIO(state.getvalue())))
    unpickled = torch.load(io.BytesIO(whole.getvalue()), weights_only=False)
    for other in (fresh, unpickled, copy.deepcopy(model)):
        torch.testing.assert_close(other(*batch()), model(*batch()))


@pytest.mark.slow
def test_compiling_gives_the_same_outputs_and_gradients(model):
    torch.compiler.reset()
    weights, results = [x for x in model.parameters() if x.requires_grad], []
    for run in (model, torch.compile(model, backend="aot_eager")):
        found = run(*batch())
        gradients = torch.autograd.grad(found.square().sum(), weights, materialize_grads=True)
        results.append((found, gradients))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)


@pytest.mark.slow
def test_exporting_for_any_batch_and_length(model, name):
    free = {0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO}
    if "table" in name:
        with pytest.raises(ValueError, match="a compressed table cannot be traced"):
            torch.export.export(model, batch())
        return
    exported, other = (
        torch.export.export(model, batch(), dynamic_shapes=(free, free)),
        batch((300, 7)),
    )
    torch.testing.assert_close(
        exported.module()(*other), alone(model, *other), atol=1e-4, rtol=1e-3
    )


@pytest.mark.parametrize("span", [None, 3])
@pytest.mark.parametrize("scheme", positions.SCHEMES)
def test_queries_against_a_cache_are_the_last_rows_of_the_whole(scheme, span):
    torch.manual_seed(0)
    made = positions.create(scheme, 4, causal=True, span=span)
    for weight in made.parameters():
        weight.data += 0.1 * torch.rand_like(weight)
    query, (key, value) = torch.randn(2, 4, 300, 8), torch.randn(2, 2, 2, 300, 8)
    padding = torch.arange(300) < torch.tensor([[0], [4]])
    whole = made.attend(
        query, key.repeat_interleave(2, 1), value.repeat_interleave(2, 1), padding=padding
    )
    for count in (1, 5, 280):
        found = made.attend(query[:, :, -count:], key, value, padding=padding)
        torch.testing.assert_close(found, whole[:, :, -count:], atol=1e-4, rtol=1e-4)
    in_a_fixed_cache = made.attend(query[:, :, 9:10], key, value, padding=padding, start=9)
    torch.testing.assert_close(in_a_fixed_cache, whole[:, :, 9:10], atol=1e-4, rtol=1e-4)


def test_a_llama_with_shared_key_heads_generates_the_same_with_its_cache():
    torch.manual_seed(0)
    config = LlamaConfig(
        **SIZES, num_hidden_layers=2, num_key_value_heads=2, attn_implementation="scheme"
    )
    llama = with_scheme("learnlin", LlamaForCausalLM(config), causal=True).eval()
    options = {
        "max_new_tokens": 8,
        "output_logits": True,
        "return_dict_in_generate": True,
        "eos_token_id": None,
    }
    with_cache, without = (
        llama.generate(batch()[0][:1], use_cache=x, **options).logits for x in (True, False)
    )
    torch.testing.assert_close(with_cache, without)


@pytest.mark.parametrize(
    ("heads", "keys", "padding", "cause"),
    [
        (3, 5, None, "do not divide"),
        (4, 2, None, "do not fit 2 keys"),
        (4, 5, torch.ones(1, 5), "padding must be booleans"),
    ],
)
def test_attention_refuses_what_it_cannot_mean(heads, keys, padding, cause):
    key = torch.zeros(1, heads, keys, 8)
    with pytest.raises(ValueError, match=cause):
        positions.create("learnlin", 4).attend(torch.zeros(1, 4, 5, 8), key, key, padding=padding)


def test_the_first_token_is_the_first_after_padding_on_the_left():
    model, frames = (
        laya.attach(encoder(), "layers.*", 3, FRAMES, pool="first"),
        torch.randn(1, 6, 16),
    )
    padding = torch.tensor([[float("-inf")] * 2 + [0] * 4])
    torch.testing.assert_close(model(frames, src_key_padding_mask=padding), model(frames[:, 2:]))


def test_the_penalty_of_a_padded_batch_is_the_mean_of_its_items_in_any_type():
    slow, (_, padding) = torch.randn(3, 9, 8), batch()
    each = torch.stack(
        [slowness_penalty(x[None, :length]) for x, length in zip(slow, LENGTHS, strict=True)]
    )
    slow = slow.masked_fill(padding[..., None], torch.nan)
    torch.testing.assert_close(slowness_penalty(slow, padding), each.mean())
    torch.testing.assert_close(
        slowness_penalty(slow.bfloat16(), padding), each.mean(), atol=0, rtol=0.01
    )
