import pytest
import torch

from auricle import compress
from auricle.errors import OptionError

pytestmark = pytest.mark.filterwarnings("ignore::auricle.AuricleWarning")
UNTIED = {"tie_word_embeddings": False}


def opened(folder):
    return compress.load(folder), compress.load_tokenizer(folder)


@pytest.mark.parametrize(
    ("name", "settings", "options"),
    [
        ("GPT2LMHeadModel", {}, {"method": "tensor-train", "basis": "none", "ratio": 2}),
        ("LlamaForCausalLM", UNTIED, {}),
        ("OPTForCausalLM", {"vocab_size": 708}, {}),
        ("BertForMaskedLM", {}, {}),
    ],
)
def test_edits_survive_saving_and_touch_nothing_else(compressed, tmp_path, name, settings, options):
    compressed(name, settings, **options)
    model, tokenizer = opened(tmp_path / "small")
    vocabulary, width = tokenizer.get_vocab(), model.get_input_embeddings().embedding_dim
    (the,), (was,) = tokenizer([" the", " was"], add_special_tokens=False).input_ids
    others = torch.tensor([n for n in vocabulary.values() if n not in (the, was)])
    before, vector = model.get_input_embeddings()(others), torch.linspace(-0.2, 0.2, width)

    new = compress.add_token(model, tokenizer, "auricle")
    assert compress.replace_token(model, tokenizer, " was", vector, exact=True) == was
    assert compress.remove_token(model, tokenizer, " the") == the
    second = compress.add_token(model, tokenizer, "zyx", vector, exact=True)
    spaced = int("Bert" not in name)  # The word after a space has the next id.
    assert (new, second) == (len(vocabulary), len(vocabulary) + 1 + spaced)
    compress.save(model, tokenizer, tmp_path / "small")

    for edited, words in ((model, tokenizer), opened(tmp_path / "small")):
        embedding = edited.get_input_embeddings()
        assert torch.equal(embedding(others), before)
        torch.testing.assert_close(embedding(torch.tensor([was, second]))[0], vector)
        assert {t: n for t, n in vocabulary.items() if n != the}.items() < words.get_vocab().items()
        ids = words("zyx was in the auricle", return_tensors="pt").input_ids
        assert {new + spaced, second, was} < set(ids[0].tolist())
        assert the not in ids
        assert words.decode(ids[0], skip_special_tokens=True) == "zyx was in the auricle"
        logits = edited(ids).logits
        assert logits.shape[2] == edited.config.vocab_size > second
        assert logits[..., the].isneginf().all()
        assert logits[..., new].isfinite().all()


def test_an_added_token_can_go_again_and_later_ones_keep_their_ids(compressed, tmp_path):
    compressed()
    model, tokenizer = opened(tmp_path / "small")
    first, second = (compress.add_token(model, tokenizer, text) for text in ("qqq", "zzz"))
    compress.remove_token(model, tokenizer, first)
    compress.save(model, tokenizer, tmp_path / "edited")
    for words in (tokenizer, compress.load_tokenizer(tmp_path / "edited")):
        assert words("zzz").input_ids == [second]
        assert not {first, first + 1} & {*words("qqq qqq").input_ids}
        assert words.decode(words("qqq qqq").input_ids) == "qqq qqq"
    assert compress.add_token(model, tokenizer, "qqq") == second + 2


def test_a_dense_output_layer_grows_too(compressed, tmp_path):
    compressed(input_only=True)
    model, tokenizer = opened(tmp_path / "small")
    new = compress.add_token(model, tokenizer, "auricle")
    compress.save(model, tokenizer, tmp_path / "small")
    assert compress.load(tmp_path / "small")(torch.tensor([[new]])).logits.shape[2] == 702
    with pytest.raises(OptionError, match="dense"):
        compress.remove_token(model, tokenizer, new)


def test_a_refused_edit_changes_nothing(compressed, tmp_path):
    original, _ = compressed()
    model, tokenizer = opened(tmp_path / "small")
    for edit, arguments, message in [
        (compress.add_token, [" the"], "a token already"),
        (compress.add_token, [" "], "needs some text"),
        (compress.add_token, ["qqq", [1.0, 2.0]], r"must be \(1, 32\)"),
        (compress.add_token, ["qqq", [torch.nan] * 32], "NaN"),
        (compress.replace_token, ["qqq", [0.0] * 32], "not one token"),
        (compress.remove_token, [700], "not one token"),
        (compress.remove_token, ["e"], "cannot do without"),
        (compress.remove_token, [tokenizer.eos_token_id], "cannot do without"),
    ]:
        with pytest.raises(OptionError, match=message):
            edit(model, tokenizer, *arguments)
    assert len(tokenizer) == model.get_input_embeddings().num_embeddings == 700
    with pytest.raises(OptionError, match="no compressed table"):
        compress.add_token(original, tokenizer, "qqq")


def test_a_replaced_word_changes_in_both_its_forms(compressed, tmp_path):
    compressed()
    model, tokenizer = opened(tmp_path / "small")
    compress.add_token(model, tokenizer, "qqq", torch.zeros(32))
    compress.replace_token(model, tokenizer, "qqq", torch.ones(32), exact=True)
    rows = model.get_input_embeddings()(tokenizer("qqq qqq", return_tensors="pt").input_ids[0])
    torch.testing.assert_close(rows, torch.ones(2, 32))


@pytest.mark.slow
def test_a_real_model_still_repeats_an_added_word_and_no_other_text_changes(tmp_path):
    compress.compress_model("distilgpt2", tmp_path, method="float16", calibration_tokens=64)
    model, tokenizer = opened(tmp_path)

    def next_word(text):
        logits = model(tokenizer(text, return_tensors="pt").input_ids).logits
        return tokenizer.decode(logits[0, -1].argmax())

    story = "Mr {} came to town. Everybody there liked Mr"
    others = [story.format("Smith"), "Once upon a", "The capital of France is"]
    before = list(map(next_word, others))
    compress.add_token(model, tokenizer, "Auricle")
    assert next_word(story.format("Auricle")) == " Auricle"
    assert list(map(next_word, others)) == before
