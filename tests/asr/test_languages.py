"""Which model takes which speech, and in what language: on scripted models and real ones."""

import json
import subprocess
import sys
from itertools import groupby

import numpy as np
import pytest

from auricle import AuricleWarning, Pipeline, Transcript, Word
from auricle.asr import choice, parakeet
from auricle.asr.capabilities import Capabilities
from auricle.asr.language import CODES
from auricle.asr.protocol import DecodingResult, Encoded, Recogniser
from auricle.audio.activity import FRAME_SECONDS
from auricle.audio.recording import read_audio
from auricle.errors import ModelError
from auricle.options import resolve
from tests.helpers import EXAMPLE, GERMAN, RATE, lines, plain, silence, speech, word_error

TEXTS = {
    "en": "we think that the weather will be much better through the night",
    "de": "wir glauben dass das Wetter während der Nacht viel schöner wird",
    "fr": "nous croyons que le temps sera beaucoup plus beau pendant la nuit",
    "ru": "мы думаем что погода будет гораздо лучше этой ночью чем вчера",
    "ja": "今夜 は 天気 が 良く なる でしょう",
}
TURN_SECONDS = 8


class World:
    """A recording whose turns are said to be in these languages, and models that act on that."""

    def __init__(self, *spoken):
        self.spoken, self.opened, self.refused, self.slips = spoken, [], set(), {}
        turn = np.r_[lines()[1][0], silence(TURN_SECONDS)][: TURN_SECONDS * RATE]
        self.samples = np.tile(turn, len(spoken))

    def language_at(self, window, frame):
        return self.spoken[int(window.indices[frame] * FRAME_SECONDS // TURN_SECONDS)]

    def open(self, model, precision, provider, advice):
        self.opened.append(model)
        if model in self.refused:
            raise ModelError(f"model {model} could not be downloaded: HTTP 403")
        return (Transducer if model == "parakeet" else Whisper)(self)

    def transcribe(self, model="auto", **options):
        return Pipeline(model, threads=1).transcribe(self.samples, speakers="off", **options)


class Whisper(Recogniser):
    """Writes the language that it is told, whatever is spoken."""

    capabilities = Capabilities(30, frozenset(CODES), translates=True, detects_language=True)
    fingerprint = "scripted"

    def __init__(self, world):
        self.world = world

    def encode(self, window, job):
        return Encoded(window, np.zeros(0))

    def language_probs(self, window, stretches, job, encoded=None):
        return [{self.world.language_at(window, (x.start + x.stop) // 2): 0.95} for x in stretches]

    def written(self, spoken, told):
        return told, 0.99

    def decode(self, batch, options, job):
        return [DecodingResult(x.window, list(self.words(x.window, options))) for x in batch]

    def words(self, window, options):
        for number, frame in enumerate(8 * np.flatnonzero(window.speech[::8])):
            language, probability = self.written(
                self.world.language_at(window, frame), options.language
            )
            text, start = TEXTS[language].split(), float(frame * FRAME_SECONDS)
            yield Word(f" {text[number % len(text)]}", start, start + 0.25, probability)


class Transducer(Whisper):
    """Writes what is spoken. It makes unsure English of Japanese, and has the world's slips."""

    capabilities = Capabilities(30, parakeet.LANGUAGES, takes_language=False, exact_times=True)

    def written(self, spoken, told):
        slip = self.world.slips.get(spoken)
        if spoken == "ja" or (slip and not (told and slip == "ru")):
            return slip or "en", 0.55
        return spoken, 0.99


@pytest.fixture
def world(monkeypatch):
    def make(*spoken):
        monkeypatch.setattr(choice, "open_recogniser", (made := World(*spoken)).open)
        return made

    return make


def languages(transcript):
    """Each run of segments' language, once every word is seen to be in it."""
    for segment in transcript.segments:
        assert set(segment.text.split()) <= set(TEXTS[segment.language].split())
    return [code for code, _ in groupby(segment.language for segment in transcript.segments)]


def short_names(transcript):
    return [
        name.split("-")[-1] if "whisper" in name else "parakeet"
        for name in transcript.models["words"]
    ]


def test_sure_english_opens_no_other_model(world):
    transcript = (made := world("en", "en")).transcribe()
    assert (languages(transcript), made.opened) == (["en"], ["parakeet"])
    assert transcript.models == {"words": (parakeet.REPOSITORY,)}


@pytest.mark.parametrize("model", ["auto", "parakeet", "base"])
def test_each_stretch_is_in_its_own_language(world, model):
    transcript = (made := world("de", "de", "en", "fr", "de", "de", "en")).transcribe(model)
    assert (languages(transcript), transcript.language) == (["de", "en", "fr", "de", "en"], "de")
    assert "small" not in made.opened
    assert Transcript.from_json(transcript.to_json()) == transcript


@pytest.mark.parametrize(
    ("spoken", "models"),
    [
        (["ja"], ["small"]),
        (["en", "ja", "en"], ["parakeet", "small"]),
        (["ja", "ja", "de"], ["small", "parakeet"]),
    ],
)
def test_a_language_that_parakeet_lacks_goes_to_whisper(world, spoken, models):
    transcript = world(*spoken).transcribe()
    assert (languages(transcript), short_names(transcript)) == (
        [x for x, _ in groupby(spoken)],
        models,
    )


def test_parakeet_alone_leaves_such_a_language_out_and_says_so(world):
    with pytest.warns(AuricleWarning) as caught:
        transcript = world("en", "ja", "en").transcribe("parakeet")
    assert not [word for word in transcript.words if 8 < word.start < 15]
    assert any("sounds like Japanese is left out" in str(x.message) for x in caught)


@pytest.mark.parametrize(
    ("spoken", "slip", "model"),
    [("fr", "en", "small"), ("en", "de", "base"), ("de", "ru", "parakeet")],
)
@pytest.mark.parametrize("given", [False, True])
def test_text_that_drifts_from_the_spoken_language_is_decoded_again(
    world, spoken, slip, model, given
):
    (made := world(spoken, spoken)).slips[spoken] = slip
    transcript = made.transcribe(language=spoken if given else None)
    assert (languages(transcript), short_names(transcript)) == ([spoken], [model])


@pytest.mark.parametrize("model", ["auto", "base"])
@pytest.mark.filterwarnings("ignore::auricle.AuricleWarning")
def test_given_languages_limit_the_choice(world, model):
    made = world("de", "en", "fr")
    assert languages(made.transcribe(model, language="de")) == ["de"]
    limited = made.transcribe(model, language="German, en-US")
    assert {segment.language for segment in limited.segments} == {"de", "en"}
    for language, start in (("de", 0), ("en", TURN_SECONDS)):
        said = {x.word.strip() for x in limited.words if start < x.start < start + 7}
        assert said == set(TEXTS[language].split())


@pytest.mark.parametrize("options", [{"language": "ja"}, {"task": "translate"}])
def test_what_only_whisper_can_do_needs_no_parakeet(world, options):
    transcript = (made := world("ja")).transcribe(**options)
    assert (made.opened, transcript.language) == (["small"], "ja")


@pytest.mark.parametrize(
    ("refused", "command"), [("parakeet", "download;"), ("small", "download small;")]
)
def test_no_model_stands_in_for_one_that_cannot_be_had(world, refused, command):
    (made := world("ja")).refused.add(refused)
    with pytest.raises(ModelError, match=f"HTTP 403; .*auricle {command} .* --model base$"):
        made.transcribe()


def test_live_audio_follows_the_language(world):
    made = world("en", "ja", "de")
    live = Pipeline(threads=1).live(speakers="off")
    found = list(live.follow(np.array_split(made.samples, 24)))
    assert [code for code, _ in groupby(segment.language for segment in found)][-3:] == [
        "en",
        "ja",
        "de",
    ]


@pytest.mark.parametrize(
    ("given", "codes"), [("de, English,de", "de,en"), ("de,", "de"), (" ", None)]
)
def test_the_option_has_one_spelling(given, codes):
    assert resolve({"language": given})["language"] == codes


@pytest.mark.slow
def test_real_models_follow_a_change_of_language(either, a, b):
    transcript = either.transcribe(np.r_[a[0], read_audio(GERMAN), silence(0.3), b[0]])
    runs = [
        (code, " ".join(x.text for x in run))
        for code, run in groupby(transcript.segments, lambda x: x.language)
    ]
    assert [code for code, _ in runs] == ["en", "de", "en"]
    assert word_error(f"{a[1]} {b[1]}", f"{runs[0][1]} {runs[2][1]}") < 0.08
    assert "berlin" in plain(runs[1][1])


@pytest.mark.slow
def test_the_default_command_names_its_model(auto):
    options = ["-f", "json", "--emotion", "--denoise", "--beam-size", "2", "--prompt", "Ann"]
    done = subprocess.run(
        [sys.executable, "-m", "auricle", "transcribe", EXAMPLE, *options],
        capture_output=True,
        text=True,
        check=True,
    )
    found = json.loads(done.stdout)
    assert done.stderr == f"model: {parakeet.REPOSITORY}\n"
    assert list(found["models"]) == ["words", "speakers", "emotion", "denoising"]
    assert word_error(speech(*range(6))[1], found["text"]) < 0.04
    assert {
        (x["language"], x["speaker"][-1], x["emotion"]["label"] != "") for x in found["segments"]
    } == {("en", "0", True), ("en", "1", True)}


@pytest.mark.slow
def test_the_default_takes_live_audio(auto):
    samples, text = speech(0, 1)
    found = list(auto.live().follow(np.array_split(samples, 10)))
    assert word_error(text, " ".join(segment.text for segment in found)) < 0.1
    assert (len(found) > 2, len({segment.speaker for segment in found})) == (True, 2)
