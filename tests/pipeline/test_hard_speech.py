"""Speech that the voice detector alone misses, and what the user is told of speech that is lost."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

import auricle
from auricle import AuricleWarning
from auricle.asr.guards import _is_speech
from auricle.asr.omissions import Omissions
from auricle.audio.activity import FRAME, VoiceActivity, speech_frames
from auricle.audio.recording import read_audio
from auricle.audio.second_look import second_look
from auricle.audio.windows import Window
from auricle.lab.vocal_effort import raised, whispered, without_background
from auricle.options import resolve
from tests.helpers import GERMAN, RATE, lines, music, plain, silence, word_error


def shouted(samples):
    """Higher by a factor of 1.8, and with little under 900 Hz."""
    high = raised(np.random.default_rng(4), samples)
    return sosfilt(butter(2, 900, "high", fs=RATE, output="sos"), high).astype(np.float32)


def telephone(samples):
    return sosfilt(butter(4, [400, 3000], "band", fs=RATE, output="sos"), samples)


def share_found(before, samples, blocks=None):
    """Of the loud frames of `samples` after `before`: at the first look, and in the end."""
    before, samples = (x[: len(x) // FRAME * FRAME] for x in (before, samples))
    whole = np.r_[before, samples]
    whole = (whole + np.random.default_rng(0).normal(0, 1e-3, len(whole))).astype(np.float32)
    if blocks:
        scored = list(
            map(VoiceActivity().scanner().push, np.split(whole, range(blocks, len(whole), blocks)))
        )
    else:
        scored = list(VoiceActivity().scan([whole]))
    levels = samples.reshape(-1, FRAME).std(axis=1)
    loud = len(before) // FRAME + np.flatnonzero(levels > levels.max() / 5)
    _, speech_probs, raw_speech_probs = map(np.concatenate, zip(*scored, strict=True))
    return speech_frames(raw_speech_probs)[loud].mean(), speech_frames(speech_probs)[loud].mean()


@pytest.mark.parametrize("blocks", [None, 4 * FRAME], ids=["file", "live"])
def test_a_second_look_finds_a_faint_voice_after_a_loud_one(a, b, blocks):
    first, final = share_found(a[0], telephone(b[0][: 2 * RATE]) / 22, blocks)
    assert final > 0.8
    assert blocks or first < 0.5


def test_a_whisper_after_a_loud_voice_is_found(a, b):
    whisper = whispered(np.random.default_rng(0), b[0][: 3 * RATE])
    assert share_found(a[0], whisper * 0.01 / whisper.std())[1] > 0.8


@pytest.mark.slow
def test_a_faint_telephone_voice_keeps_its_first_words(either, a, b):
    samples = np.r_[a[0], telephone(b[0]) * 10 ** (-27 / 20), a[0]]
    samples += np.random.default_rng(0).normal(0, 5e-4, len(samples))
    text = plain(either.transcribe(samples, language="en", speakers="off").text)
    assert "honestly it was getting up" in text
    assert word_error(f"{a[1]} {b[1]} {a[1]}", text) < 0.05


def test_a_shout_is_written_and_gets_a_turn(either):
    samples, text = lines()[0]
    transcript = either.transcribe(shouted(samples), language="en")
    assert word_error(text, transcript.text) < 0.4
    assert len(transcript.speakers) == 1


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("voice", [shouted, lambda x: whispered(np.random.default_rng(0), x)])
def test_the_denoisers_keep_shouts_and_whispers(b, voice, causal):
    samples = voice(b[0])
    samples *= 0.5 / np.abs(samples).max()
    cleaned = auricle.denoise(samples, causal=causal).samples
    assert 20 * np.log10(samples.std() / cleaned.std()) < 1


def test_a_word_with_no_pause_before_it_is_written_as_if_it_had_one(either):
    samples = lines()[1][0]
    word = samples[np.argmax(np.abs(samples) > 0.05) :][: int(0.6 * RATE)]
    for clip in (word, np.r_[silence(1), word, silence(1)]):
        assert plain(either.transcribe(clip, speakers="off").text) == "of course"


def test_what_only_the_second_look_found_needs_the_decoder_to_be_sure():
    stretch = Window(np.ones((40, FRAME)), np.arange(40), np.full(40, 0.95), np.full(40, 0.1))
    likely, unlikely = ([auricle.Word(" Hey!", 0, 1, probability)] for probability in (0.7, 0.2))
    assert _is_speech(stretch, likely, no_speech_prob=0.05)
    assert _is_speech(stretch, likely, no_speech_prob=0.22)
    assert not _is_speech(stretch, likely, no_speech_prob=0.3)
    assert not _is_speech(stretch, unlikely, no_speech_prob=0.05)


@pytest.mark.parametrize(("frames", "found"), [(20, True), (10, False)])
def test_a_scream_that_is_never_likely_speech_goes_to_the_recogniser_if_it_lasts(frames, found):
    sound = np.random.default_rng(0).normal(size=(60, FRAME)).astype(np.float32)
    sound[:20] /= 100
    sound[20 + frames :] /= 100

    def detect(samples):
        """Like Silero on a scream: nothing at its own speed, and a little when it is slower."""
        levels = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME).std(axis=1)
        return (levels > levels.max() / 4) * (0.65 if len(levels) > 80 else 0.1)

    assert speech_frames(second_look(sound, np.zeros(60), 60, 1.0, detect)).any() == found


def test_speech_without_words_is_named_by_its_time():
    window = Window(np.ones((500, FRAME)), np.arange(500) + 3125, *np.ones((2, 500)))
    words = [auricle.Word(" a", 100, 104), auricle.Word(" b", 105, 110)]
    omissions = Omissions()
    omissions.add(window, words, verbatim=False)
    assert omissions.message() is None
    omissions.add(window, words, verbatim=True)
    assert omissions.message() == "6 s of what sounds like speech got no words, at 00:01:50"


@pytest.mark.slow
def test_a_model_for_one_language_names_a_second_in_the_transcript(a):
    (german := auricle.Pipeline("base")).prepare()
    recogniser = german._models.for_options(resolve({})).main.open()
    recogniser.capabilities = replace(recogniser.capabilities, language="de")
    with pytest.warns(AuricleWarning, match="English, but all is taken for German") as caught:
        transcript = german.transcribe(np.r_[read_audio(GERMAN), a[0][: 5 * RATE]], speakers="off")
    assert [f"array: {x}" for x in transcript.warnings] == [str(x.message) for x in caught]
    assert auricle.Transcript.from_json(transcript.to_json()).warnings == transcript.warnings


@pytest.mark.parametrize(
    "model", ["emotion", "tiny-emotion", pytest.param("parakeet-emotion", marks=pytest.mark.slow)]
)
def test_no_emotion_without_speech(model, a, request):
    if "parakeet" in model:
        request.getfixturevalue("auto")  # It skips if the hub refuses Parakeet.
    classifier, time = auricle.Classifier(model), np.arange(3 * RATE) / RATE
    sounds = [music(10), np.sin(2 * np.pi * 440 * time), np.random.default_rng(0).normal(size=RATE)]
    assert [classifier.classify(sound) for sound in sounds] == [None] * 3
    assert classifier.classify(np.r_[music(20), a[0]]) is not None


def test_a_steady_background_is_taken_out_of_training_speech(b):
    clean = np.r_[silence(3), b[0]]
    noisy = clean + np.float32(0.01) * np.sin(np.arange(len(clean), dtype=np.float32) / 20)
    found = without_background(noisy)
    assert found[RATE : 2 * RATE].std() < 1e-4
    assert found.std() == pytest.approx(clean.std(), rel=0.02)


def test_denoising_says_when_it_leaves_nothing():
    hiss = np.random.default_rng(0).normal(0, 0.1, 3 * RATE)
    with pytest.warns(AuricleWarning, match="nearly all of it was taken for noise"):
        auricle.denoise(hiss)
