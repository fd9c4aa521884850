import json

import pytest

from auricle.asr.transcriber import Recogniser
from auricle.asr.whisper.capabilities import Abilities
from auricle.asr.whisper.config import WhisperConfig
from auricle.asr.whisper.model import Whisper
from auricle.asr.whisper.tokenizer import Vocabulary
from auricle.errors import AuricleWarning, ModelError, OptionError, Warnings
from auricle.models.checkpoints import Checkpoint, find_checkpoint
from auricle.options import Options

TURBO = {"encoder_layers": 32, "decoder_layers": 4}
DISTILLED = {"encoder_layers": 32, "decoder_layers": 2}
GERMAN, TRANSLATE = 50261, 50358


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary(find_checkpoint("tiny"))


@pytest.fixture
def abilities(tmp_path, vocabulary):
    """Of whisper-tiny's settings with these changes."""

    def read(config=None, repository=None, **generation):
        for name, changes in (("config.json", config), ("generation_config.json", generation)):
            settings = find_checkpoint("tiny").json(name) | (changes or {})
            (tmp_path / name).write_text(json.dumps(settings))
        checkpoint = Checkpoint(tmp_path, repository)
        return Abilities.read(checkpoint, WhisperConfig.read(checkpoint), vocabulary)

    return read


@pytest.mark.parametrize("generation", [{}, {"forced_decoder_ids": None}])
def test_a_stock_model_detects_though_its_config_forces_english(abilities, generation):
    stock, warnings = abilities(**generation), Warnings()
    assert stock.choose_language(None, warnings) is None
    assert (stock.language, stock.doubts("de", 0.9)) == (None, [])
    assert "unclear, and was taken for German" in stock.doubts("de", 0.4)[0]
    assert (stock.choose_task(None), stock.choose_task("translate")) == ("transcribe", "translate")
    assert not warnings.messages


@pytest.mark.parametrize(
    ("config", "repository"),
    [(TURBO, None), (DISTILLED, "a/fine-tune"), (None, "openai/whisper-large-v3-turbo")],
)
def test_a_pruned_decoder_does_not_translate(abilities, config, repository):
    with pytest.raises(OptionError, match="not trained to translate"):
        abilities(config, repository).choose_task("translate")
    assert abilities(config, repository, task="translate").choose_task("translate") == "translate"


def test_turbo_transcribes_any_language(abilities):
    warnings = Warnings()
    assert abilities(TURBO).choose_language("de", warnings) == "de"
    assert not warnings.messages


@pytest.mark.parametrize(
    "how", [{"language": "<|en|>"}, {"repository": "distil-whisper/distil-large-v3"}]
)
def test_a_distilled_english_model_on_german(abilities, how):
    model, warnings = abilities(DISTILLED, **how), Warnings()
    with pytest.raises(OptionError, match="only English"):
        model.choose_language("de", warnings)
    assert model.choose_language(None, warnings) is None
    assert (model.language, model.doubts("en", 0.9), model.doubts("cy", 0.3)) == ("en", [], [])
    assert not warnings.messages
    assert "sounds like German" in model.doubts("de", 0.9)[0]


def test_a_distilled_model_that_names_no_language_is_doubted(abilities):
    with pytest.warns(AuricleWarning, match="distilled.*German"):
        assert abilities(DISTILLED).choose_language("de", Warnings()) == "de"
    assert "a distilled model" in abilities(DISTILLED).doubts("de", 0.9)[0]
    assert abilities(DISTILLED, language="german").choose_language("de", Warnings()) == "de"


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
def test_a_models_language_holds_unless_another_is_given(abilities, settings):
    model = abilities(**settings)
    assert (model.language, model.doubts("nl", 0.4)) == ("de", [])
    assert model.choose_language("fr", Warnings()) == "fr"


@pytest.mark.parametrize(
    "settings", [{"task": "translate"}, {"forced_decoder_ids": [[1, None], [2, TRANSLATE]]}]
)
def test_a_models_task_holds_unless_another_is_given(abilities, settings):
    model = abilities(**settings)
    assert (model.choose_task(None), model.choose_task("transcribe")) == ("translate", "transcribe")


@pytest.mark.parametrize(
    "settings", [{"language": "elvish"}, {"language": 3}, {"task": "x"}, {"forced_decoder_ids": 1}]
)
def test_unusable_settings_are_named(abilities, settings):
    with pytest.raises(ModelError, match="language or task"):
        abilities(**settings)


def test_the_recogniser_keeps_its_warnings(vocabulary):
    with pytest.warns(AuricleWarning):
        recogniser = Recogniser(Whisper("tiny"), vocabulary, Options(prompt="word " * 1000))
    assert ["prompt" in message for message in recogniser.warnings.messages] == [True]
