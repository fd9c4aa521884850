import json
from types import SimpleNamespace

import numpy as np
import pytest

from auricle.asr.choice import LazyRecogniser, Recognisers
from auricle.asr.language import CODES, Evidence, vote
from auricle.asr.language_warnings import language_warnings
from auricle.asr.registry import find_model
from auricle.asr.transcriber import Transcriber
from auricle.asr.whisper.capabilities import read_capabilities
from auricle.asr.whisper.config import WhisperConfig
from auricle.asr.whisper.tokenizer import WhisperTokenizer
from auricle.audio.windows import Window
from auricle.errors import AuricleWarning, ModelError, OptionError, Warnings
from auricle.models.checkpoints import Checkpoint
from auricle.options import resolve
from auricle.runtime.workers import Job

TURBO = {"encoder_layers": 32, "decoder_layers": 4}
DISTILLED = {"encoder_layers": 32, "decoder_layers": 2}
GERMAN, TRANSLATE = 50261, 50358


@pytest.fixture(scope="module")
def tokenizer():
    return WhisperTokenizer(find_model("tiny"))


@pytest.fixture
def capabilities(tmp_path, tokenizer):
    """Of whisper-tiny's settings with these changes."""

    def read(config=None, repository=None, **generation):
        for name, changes in (("config.json", config), ("generation_config.json", generation)):
            settings = find_model("tiny").json(name) | (changes or {})
            (tmp_path / name).write_text(json.dumps(settings))
        checkpoint = Checkpoint(tmp_path, repository)
        return read_capabilities(checkpoint, WhisperConfig.read(checkpoint), tokenizer)

    return read


def warnings_of(capabilities, language, share):
    """What detection warns of when a second of speech gives `language` that share of the vote."""
    probs = dict.fromkeys(["fi", "hu", "ja", "ko"], (1 - share) / 4) | {language: share}
    recogniser = SimpleNamespace(language_probs=lambda *_: [probs])
    window = Window(np.ones((32, 512)), np.arange(32), *np.ones((2, 32)))
    voters = [Evidence.none(window).with_sound(recogniser, Job())]
    return list(language_warnings(capabilities, vote(voters, CODES), voters, asked=False))


@pytest.mark.parametrize("generation", [{}, {"forced_decoder_ids": None}])
def test_a_stock_model_detects_though_its_config_forces_english(capabilities, generation):
    stock, warnings = capabilities(**generation), Warnings()
    assert stock.choose_languages(None, warnings) == []
    assert (stock.language, warnings_of(stock, "de", 0.9)) == (None, [])
    assert "unclear, and was taken for German" in warnings_of(stock, "de", 0.4)[0]
    assert (stock.choose_task(None), stock.choose_task("translate")) == ("transcribe", "translate")
    assert not warnings.messages


@pytest.mark.parametrize(
    ("config", "repository"),
    [(TURBO, None), (DISTILLED, "a/fine-tune"), (None, "openai/whisper-large-v3-turbo")],
)
def test_a_pruned_decoder_does_not_translate(capabilities, config, repository):
    with pytest.raises(OptionError, match="not trained to translate"):
        capabilities(config, repository).choose_task("translate")
    assert (
        capabilities(config, repository, task="translate").choose_task("translate") == "translate"
    )


def test_turbo_transcribes_any_language(capabilities):
    warnings = Warnings()
    assert capabilities(TURBO).choose_languages("de", warnings) == ["de"]
    assert not warnings.messages


@pytest.mark.parametrize(
    "how", [{"language": "<|en|>"}, {"repository": "distil-whisper/distil-large-v3"}]
)
def test_a_distilled_english_model_on_german(capabilities, how):
    model, warnings = capabilities(DISTILLED, **how), Warnings()
    with pytest.raises(OptionError, match="only English"):
        model.choose_languages("de", warnings)
    assert model.choose_languages(None, warnings) == []
    assert (model.language, warnings_of(model, "en", 0.9), warnings_of(model, "cy", 0.3)) == (
        "en",
        [],
        [],
    )
    assert not warnings.messages
    assert "sounds like German" in warnings_of(model, "de", 0.9)[0]


def test_a_distilled_model_that_names_no_language_is_doubted(capabilities):
    with pytest.warns(AuricleWarning, match="distilled.*German"):
        assert capabilities(DISTILLED).choose_languages("de", Warnings()) == ["de"]
    assert "a distilled model" in warnings_of(capabilities(DISTILLED), "de", 0.9)[0]
    assert capabilities(DISTILLED, language="german").choose_languages("de", Warnings()) == ["de"]


@pytest.mark.parametrize(
    "settings",
    [
        {"language": "<|de|>"},
        {"language": "German", "task": "transcribe"},
        {"language": ["de"]},
        {"forced_decoder_ids": [[1, GERMAN], [2, 50359]]},
        {"forced_decoder_ids": None, "config": {"forced_decoder_ids": [[1, GERMAN]]}},
    ],
)
def test_a_models_language_holds_unless_another_is_given(capabilities, settings):
    model = capabilities(**settings)
    assert (model.language, warnings_of(model, "nl", 0.4)) == ("de", [])
    assert model.choose_languages("fr", Warnings()) == ["fr"]


@pytest.mark.parametrize(
    "settings", [{"task": "translate"}, {"forced_decoder_ids": [[1, None], [2, TRANSLATE]]}]
)
def test_a_models_task_holds_unless_another_is_given(capabilities, settings):
    model = capabilities(**settings)
    assert (model.choose_task(None), model.choose_task("transcribe")) == ("translate", "transcribe")


@pytest.mark.parametrize(
    "settings", [{"language": "elvish"}, {"language": 3}, {"task": "x"}, {"forced_decoder_ids": 1}]
)
def test_unusable_settings_are_named(capabilities, settings):
    with pytest.raises(ModelError, match="language or task"):
        capabilities(**settings)


def test_the_transcriber_keeps_its_warnings(tokenizer):
    with pytest.warns(AuricleWarning):
        transcriber = Transcriber(
            Recognisers(LazyRecogniser("tiny", "int8")), resolve({"prompt": "word " * 1000}), Job()
        )
    assert ["prompt" in message for message in transcriber.warnings.messages] == [True]
