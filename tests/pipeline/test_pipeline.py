"""The whole path, on the real whisper-base and the shipped speaker network."""

import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import auricle
from auricle import AuricleWarning, Pipeline
from auricle.asr.whisper.model import Whisper
from auricle.audio.recording import read_audio
from auricle.evaluation.speakers import speaker_errors
from auricle.evaluation.words import word_errors
from auricle.formats import rttm_reader
from auricle.lab import augment
from auricle.options import resolve
from auricle.runtime.converted import ConvertedModel
from tests.helpers import EXAMPLE, GERMAN, RATE, lines, music, plain, silence, speech, word_error

TEXT = EXAMPLE.with_suffix(".txt").read_text()
TURNS = rttm_reader.read(EXAMPLE.with_suffix(".rttm"))


@pytest.fixture(scope="module")
def interview():
    return auricle.transcribe(EXAMPLE, model="base")


def seconds(samples):
    return len(samples) / RATE


def in_order(words):
    return all(x.start <= x.end <= y.start <= y.end for x, y in pairwise(words))


def test_who_said_what(interview):
    assert (interview.language, interview.speakers) == ("en", ["SPEAKER_00", "SPEAKER_01"])
    assert interview.duration == pytest.approx(seconds(read_audio(EXAMPLE)), abs=0.001)
    for first, speaker in enumerate(interview.speakers):
        said = "".join(word.word for word in interview.words if word.speaker == speaker)
        assert word_error(" ".join(TEXT.splitlines()[first::2]), said) < 0.04
    assert all({word.speaker for word in s.words} == {s.speaker} for s in interview.segments)
    assert speaker_errors([TURNS], [interview.turns]).rate < 0.02
    assert in_order(interview.words)


def test_word_times_match_the_turns(interview):
    for turn, (samples, _) in zip(TURNS, lines(), strict=True):
        audible = turn.start + np.flatnonzero(np.abs(samples) > 0.03) / RATE
        inside = [w for w in interview.words if turn.start < (w.start + w.end) / 2 < turn.end]
        assert inside[0].start == pytest.approx(audible[0], abs=0.2)
        assert inside[-1].end == pytest.approx(audible[-1], abs=0.3)


@pytest.mark.slow
def test_the_result_depends_on_the_file_alone(interview, pipeline, b):
    pipeline.transcribe(b[0], language="de", prompt="Something else")
    assert pipeline.transcribe(EXAMPLE) == interview
    assert Pipeline("base", threads=1).transcribe(EXAMPLE) == interview
    assert Pipeline("base", batch_size=1).transcribe(EXAMPLE).text == interview.text


@pytest.mark.slow
def test_segments_stream_before_the_end_is_read(pipeline):
    pipeline.prepare()
    progress = []
    stream = Pipeline("base", batch_size=1).stream(
        np.tile(read_audio(EXAMPLE), 2), language="en", on_progress=lambda *p: progress.append(p)
    )
    early = [next(stream)]
    assert len(progress) == 1
    early += stream
    transcript = stream.transcript()
    assert [done for done, _ in progress] == sorted(done for done, _ in progress)
    assert progress[-1] == pytest.approx((transcript.duration,) * 2, abs=1)
    assert {segment.speaker for segment in early} == {None}
    assert [w for s in early for w in s.words] == [
        replace(w, speaker=None) for w in transcript.words
    ]


def test_diarize_needs_no_recogniser_and_the_slow_head_only_one_layer(interview, monkeypatch):
    opened, run = set(), ConvertedModel.run
    monkeypatch.setattr(ConvertedModel, "run", lambda *x, **y: opened.add(x[1]) or run(*x, **y))
    monkeypatch.setattr("auricle.asr.parakeet.model.Parakeet", None)
    assert auricle.diarize(EXAMPLE) == list(interview.turns)
    assert not opened
    assert auricle.Pipeline(diarizer="slow-head").diarize(EXAMPLE)
    assert opened == {"front"}


@pytest.mark.slow
def test_another_recogniser_gives_the_same_turns(interview):
    transcript = auricle.transcribe(EXAMPLE, model="tiny")
    assert word_error(TEXT, transcript.text) < 0.08
    assert transcript.turns == interview.turns


@pytest.mark.parametrize(("model", "passes"), [("base", 1), ("tiny", 2)])
def test_stages_share_the_pass_of_an_encoder(a, monkeypatch, model, passes):
    ran, run = [], Whisper.run
    monkeypatch.setattr(Whisper, "run", lambda *x: ran.append(x[0]) or run(*x))
    transcript = auricle.transcribe(a[0][: 4 * RATE], model=model, language="en", emotion=True)
    assert all(segment.speaker and segment.emotion for segment in transcript.segments)
    assert len(ran) == len(set(ran)) == passes


@pytest.mark.slow
@pytest.mark.parametrize(("asked", "found"), [(1, 1), ("3-5", 3), ("off", 0)])
def test_a_stated_count_is_obeyed(pipeline, asked, found):
    transcript = pipeline.transcribe(EXAMPLE, speakers=asked, language="en")
    assert len({word.speaker for word in transcript.words} - {None}) == found
    assert len({turn.speaker for turn in transcript.turns}) == found


def test_a_count_that_cannot_be_obeyed_says_why(pipeline, a):
    with pytest.warns(AuricleWarning, match="too little speech to tell 9 speakers apart"):
        pipeline.diarize(a[0][:RATE], speakers=9)


@pytest.mark.slow
def test_two_people_at_once_are_both_in_the_turns(pipeline, a, b):
    start = len(a[0]) - 3 * RATE
    transcript = pipeline.transcribe(
        np.pad(a[0], (0, len(b[0]) - 3 * RATE)) + np.pad(b[0], (start, 0))
    )
    middle = start / RATE + 1.7  # Past a pause of the first.
    assert {t.speaker for t in transcript.turns if t.start < middle < t.end} == {
        *transcript.speakers
    }
    assert len(transcript.speakers) == 2
    assert all({word.speaker for word in s.words} == {s.speaker} for s in transcript.segments)
    assert sum(turn.end - turn.start for turn in transcript.turns) < seconds(a[0]) + seconds(b[0])


@pytest.mark.slow
def test_two_voices_stay_two_as_level_and_room_change(pipeline):
    rng, scenes = np.random.default_rng(0), []
    for decibels in (0, -20, -8):
        path = augment.Channel.draw(rng, augment.draw_room(rng, []), 2.0)
        scenes.append(path.apply(read_audio(EXAMPLE)) * augment.gain(decibels))
    assert len({turn.speaker for turn in pipeline.diarize(np.concatenate(scenes))}) == 2


@pytest.mark.slow
def test_channels_as_speakers_keeps_the_words_of_both(pipeline, a, b):
    call = np.zeros((max(len(a[0]), len(b[0]) + RATE), 2), np.float32)
    call[: len(a[0]), 1], call[RATE:, 0][: len(b[0])] = a[0], b[0]
    call += 0.05 * call[:, ::-1]
    transcript = pipeline.transcribe(
        call, channels_as_speakers=True, voices={"Bo": b[0]}, language="en"
    )
    assert transcript.speakers == ["SPEAKER_00", "Bo"]
    for speaker, (_, text) in zip(transcript.speakers, (a, b), strict=True):
        said = " ".join(s.text for s in transcript.segments if s.speaker == speaker)
        assert word_error(text, said) < 0.1
    assert all(x.start <= y.start for x, y in pairwise(transcript.segments))
    with pytest.warns(AuricleWarning, match="has one channel"):
        assert pipeline.diarize(a[0], channels_as_speakers=True) == pipeline.diarize(a[0])


def test_one_voice_is_one_speaker(pipeline, a, b):
    assert [len({turn.speaker for turn in pipeline.diarize(x)}) for x, _ in (a, b)] == [1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "spoil",
    [lambda x: np.round(x * 327.67) / 32767, lambda x: np.clip(8 * x, -1, 1), lambda x: x + 0.3],
    ids=["40 dB too quiet", "clipped", "DC offset"],
)
def test_levels_change_neither_words_nor_speakers(pipeline, interview, spoil):
    transcript = pipeline.transcribe(spoil(read_audio(EXAMPLE)))
    assert word_error(interview.text, transcript.text) < 0.03
    assert speaker_errors([interview.turns], [transcript.turns]).rate < 0.02


@pytest.mark.parametrize(
    "samples",
    [
        silence(0),
        silence(0.01),
        silence(40),
        np.random.default_rng(0).normal(0, 0.1, 20 * RATE),
        music(15),
    ],
    ids=["no samples", "10 ms", "silence", "noise", "music"],
)
def test_no_speech_gives_no_words(either, samples):
    with pytest.warns(AuricleWarning, match="no speech found"):
        transcript = either.transcribe(samples)
    empty = auricle.Transcript((), (), None, seconds(samples), ("no speech found",))
    assert transcript == replace(empty, models=transcript.models)
    assert either.diarize(samples) == []


@pytest.mark.slow
def test_silence_after_and_music_before(either, a):
    for before, after in ((silence(0), silence(40)), (music(40), silence(0))):
        transcript = either.transcribe(np.r_[before, a[0], after])
        assert word_error(a[1], transcript.text) == 0
        assert transcript.words[0].start == pytest.approx(seconds(before), abs=0.3)
        assert transcript.words[-1].end == pytest.approx(seconds(before) + seconds(a[0]), abs=0.8)


@pytest.mark.slow
@pytest.mark.parametrize("offset", [20, 23, 26, 29, 30])
def test_every_word_once_whatever_the_offset(either, b, offset):
    transcript = either.transcribe(np.r_[silence(offset), b[0]], language="en", speakers="off")
    assert word_error(b[1], transcript.text) == 0
    assert transcript.words[0].start == pytest.approx(offset, abs=0.2)


@pytest.mark.slow
def test_no_word_spans_a_gap(either, a, b):
    words = either.transcribe(np.r_[a[0], silence(15), b[0]]).words
    before = [word for word in words if word.end <= seconds(a[0])]
    after = [word for word in words if word.start >= seconds(a[0]) + 14.8]
    assert before + after == words
    assert [plain("".join(w.word for w in side)) for side in (before, after)] == [
        plain(a[1]),
        plain(b[1]),
    ]


@pytest.mark.slow
def test_a_repeated_phrase_leaves_what_follows_intact(either, b):
    phrase = np.r_[lines()[0][0][: int(1.5 * RATE)], silence(0.2)]
    transcript = either.transcribe(np.r_[np.tile(phrase, 25), b[0]], language="en")
    assert plain(transcript.text).endswith(plain(b[1]))
    assert 12 <= plain(transcript.text).count("coming in") <= 25
    assert in_order(transcript.words)


@pytest.mark.slow
def test_speech_without_pauses_loses_no_word_at_the_cuts(either):
    samples, text = speech(*np.random.default_rng(0).permutation(np.arange(24) % 6), pause=0)
    frames = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    quiet = np.convolve(frames.std(axis=1) > 0.004, np.ones(7), "same") == 0
    transcript = either.transcribe(frames[~quiet].ravel(), language="en", speakers="off")
    assert transcript.duration > 100
    assert word_error(text, transcript.text) < 0.02


@pytest.mark.slow
def test_words_past_the_token_limit_are_not_dropped():
    cramped = Pipeline("base")
    whisper = cramped._models.for_options(resolve({})).main.open().encoder
    whisper.config = replace(whisper.config, max_tokens=40)
    transcript = cramped.transcribe(EXAMPLE, language="en", speakers="off")
    assert word_error(TEXT, transcript.text) < 0.04


@pytest.mark.slow
def test_a_greeting_does_not_decide_the_language(either, b):
    german = read_audio(GERMAN)
    assert either.transcribe(np.r_[lines()[0][0], german]).language == "de"
    assert either.transcribe(np.r_[german[: 3 * RATE], b[0]]).language == "en"
    assert either.transcribe(np.r_[b[0], b[0], np.tile(german, 5)]).language == "de"


def test_a_stated_language_wins(either, a):
    assert either.transcribe(a[0], language="German", speakers="off").language == "de"


@pytest.mark.slow
def test_translation(pipeline):
    assert "Guten Morgen" in pipeline.transcribe(GERMAN).text
    translated = pipeline.transcribe(GERMAN, task="translate")
    assert (translated.language, "Good morning" in translated.text) == ("de", True)
    assert in_order(translated.words)


@pytest.mark.slow
def test_a_prompt_guides_spelling(pipeline, b):
    assert "neighbors" in pipeline.transcribe(b[0]).text
    assert "neighbours" in pipeline.transcribe(b[0], prompt="The neighbours, my neighbours.").text


@pytest.mark.slow
def test_a_long_prompt_is_shortened_with_a_warning(either, a):
    with pytest.warns(AuricleWarning, match="only its first (223 tokens|200 words)"):
        transcript = either.transcribe(a[0], prompt=" ".join(f"term{i}" for i in range(1000)))
    assert word_error(a[1], transcript.text) < 0.06


@pytest.mark.slow
def test_beam_search(either):
    assert word_error(TEXT, either.transcribe(EXAMPLE, beam_size=4).text) < 0.03


@pytest.mark.slow
def test_memory_does_not_grow_with_length(a):
    pipeline = Pipeline("base", threads=1)  # The peak of two depends on how their work coincides.

    def peak(minutes):
        spaced = np.r_[a[0], silence(60 - seconds(a[0]))]
        samples = np.tile((spaced * 32767).astype(np.int16), minutes)
        tracemalloc.start()
        pipeline.diarize(samples)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    pipeline.prepare()
    assert peak(20) < 1.2 * peak(6)


@pytest.mark.slow
def test_a_read_conversation(either, data):
    path = data / "conversations" / "read" / "04-3spk-dry.opus"
    transcript = either.transcribe(path)
    rows = path.with_suffix(".stm").read_text().splitlines()
    text = " ".join(row.split(maxsplit=5)[5] for row in rows)
    assert word_errors([text], [transcript.text]).rate < 0.15
    assert (
        speaker_errors([rttm_reader.read(path.with_suffix(".rttm"))], [transcript.turns]).rate < 0.2
    )
