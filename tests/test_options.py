import pytest
from transformers.models.whisper.tokenization_whisper import LANGUAGES as WHISPERS
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from auricle import Pipeline
from auricle.base.languages import LANGUAGES
from auricle.errors import OptionError
from auricle.options import SpeakerCount, resolve


def test_the_languages_are_whispers():
    assert set(LANGUAGES) == set(WHISPERS)
    assert all(
        resolve({"language": name})["language"] == code for name, code in TO_LANGUAGE_CODE.items()
    )


@pytest.mark.parametrize("name", [None, "", " ", "auto", " Auto "])
def test_no_language_means_detection(name):
    assert resolve({"language": name})["language"] is None


@pytest.mark.parametrize("name", ["en", "EN", "en-US", "en_GB", "English", " english "])
def test_ways_to_name_a_language(name):
    assert resolve({"language": name})["language"] == "en"


@pytest.mark.parametrize(
    ("value", "count"),
    [(3, (3, 3)), ("3", (3, 3)), ("2-4", (2, 4)), ((2, 4), (2, 4)), ("auto", (1, 100))],
)
def test_speaker_counts(value, count):
    assert SpeakerCount.parse(value) == SpeakerCount(*count)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"language": "jp"}, "Japanese is 'ja'"),
        ({"language": "Klingon"}, "unknown language"),
        ({"task": "sing"}, "transcribe or translate"),
        ({"beam_size": 0}, "beam size"),
        *(({"speakers": value}, "speakers must be") for value in (0, "4-2", "many", 101, True)),
    ],
)
def test_bad_options_are_refused_before_any_work(keywords, message):
    with pytest.raises(OptionError, match=message):
        Pipeline("no such model").stream("no such file", **keywords)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"precision": "int4"}, OptionError, "precision must be int8 or float32"),
        ({"batch_size": 65}, OptionError, "batch size must be a whole number from 1 to 64"),
        ({"threads": 0}, OptionError, "threads must be"),
        ({"thread": 2}, TypeError, "unexpected keyword argument 'thread'"),
    ],
)
def test_bad_options_of_a_pipeline_are_refused_at_once(keywords, error, message):
    with pytest.raises(error, match=message):
        Pipeline("no such model", **keywords)
