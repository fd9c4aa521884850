import json

import pytest
import transformers
from tokenizers import SentencePieceBPETokenizer, Tokenizer, normalizers

from auricle.compress import tokenizer_edits
from tests.compress.conftest import TEXT, small_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::auricle.AuricleWarning")
WORDS = ["Auricle", "Zoë", "York", "New York", "C++", "北京"]
SENTENCES = ["{}", "I like {}.", "{} is here", 'So "{}" it is', "One\n{}, two", "({})'s"]


def sentence_piece(kind):
    trained = SentencePieceBPETokenizer()
    letters = sorted({*"".join(WORDS + SENTENCES), *"s_2是"} - {" "})
    trained.train_from_iterator([TEXT], 500, 1, ["<unk>"], 1000, letters, show_progress=False)
    model = json.loads(trained.to_str())["model"]
    if kind == "metaspace":
        backend = Tokenizer.from_str(trained.to_str())
        return transformers.PreTrainedTokenizerFast(tokenizer_object=backend)
    merges = list(map(tuple, model["merges"]))
    llama = transformers.LlamaTokenizer(model["vocab"], merges, legacy=kind == "legacy")
    if kind != "prepending":
        return llama
    backend = llama.backend_tokenizer
    backend.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    backend.pre_tokenizer = None
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend)


def ids(tokenizer, text):
    return tokenizer(text, add_special_tokens=False).input_ids


def add(tokenizer, word):
    backend, numbers = tokenizer_edits.with_word(tokenizer, word)
    tokenizer_edits.set_backend(tokenizer, backend)
    return set(numbers.values())


@pytest.mark.parametrize("kind", ["bytes", "llama", "legacy", "prepending", "metaspace"])
def test_a_word_is_one_token_anywhere_and_text_comes_back(kind, tmp_path):
    tokenizer = small_tokenizer(False) if kind == "bytes" else sentence_piece(kind)
    others = "Auricles, the preAuricle and Auricle_2 of Zoës  in Yorkshire"
    before, side = ids(tokenizer, others), tokenizer.padding_side
    lead = ids(tokenizer, "I like")
    numbers = {word: add(tokenizer, word) for word in WORDS}
    tokenizer.save_pretrained(tmp_path)
    transformers.GPT2Config().save_pretrained(tmp_path)
    for words in (tokenizer, transformers.AutoTokenizer.from_pretrained(tmp_path)):
        assert (ids(words, others), words.padding_side) == (before, side)
        for word in WORDS:
            assert ids(words, f"I like {word}") == [*lead, max(numbers[word])]
            for text in (sentence.format(word) for sentence in SENTENCES):
                assert len(numbers[word] & set(ids(words, text))) == 1, text
                assert words.decode(ids(words, text)) == text
        assert len(ids(words, "Auricle Zoë New York York")) == 4
        for text in ("a  Auricle\n Zoë \n  York ", "是北京是"):
            assert words.decode(ids(words, text)) == text
        assert numbers["北京"] & set(ids(words, "是北京是"))


def test_a_word_whose_spaced_form_is_a_token_keeps_that():
    tokenizer = small_tokenizer(False)
    spaced = (token[1:] for token in sorted(tokenizer.get_vocab()) if token.startswith("Ġ"))
    word = next(word for word in spaced if len(ids(tokenizer, word)) > 1)
    before = ids(tokenizer, f"a {word}.")
    (number,) = add(tokenizer, word)
    assert (ids(tokenizer, word), ids(tokenizer, f"a {word}.")) == ([number], before)
    assert tokenizer_edits.both_forms(tokenizer, number) == [number]


def test_word_pieces_need_one_token_and_leave_longer_words_whole():
    tokenizer = small_tokenizer(True)
    before = ids(tokenizer, "auricles preauricle")
    (number,) = add(tokenizer, "Auricle")
    assert ids(tokenizer, "auricles preauricle") == before
    assert ids(tokenizer, "Auricle the auricle") == [number, *ids(tokenizer, "the"), number]
