"""Naming people, and the store of their voices."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import save_file

from auricle import AuricleWarning, Voice, VoiceStore
from auricle.base.arrays import unit
from auricle.diarization.naming import known_names, name_scores
from auricle.diarization.online import OnlineDiarizer
from auricle.diarization.spans import Voiceprint
from auricle.errors import AudioError, FormatError, OptionError
from auricle.options import SpeakerCount
from tests.diarization.made_up import CALIBRATION, span, spoken
from tests.helpers import RATE, silence, speech


def voice(name, vector=(1, 0)):
    return Voice(name, "some model", np.array(vector, np.float32), np.arange(RATE, dtype=np.int16))


def speakers(turns):
    return list(dict.fromkeys(turn.speaker for turn in turns))


def test_a_known_voice_is_named_in_other_sentences_and_a_stranger_is_not(pipeline, tmp_path):
    host, guest = speech(0)[0], speech(1)[0]
    later = speech(3, 2, 5, 4)[0]
    with pytest.warns(AuricleWarning, match="may go unrecognised"):
        VoiceStore(tmp_path).add(pipeline.enrol("Ann Lee", host))
    assert speakers(pipeline.diarize(later, voice_store=tmp_path)) == ["SPEAKER_00", "Ann Lee"]
    transcript = pipeline.transcribe(
        later, voice_store=tmp_path, voices={"李": guest}, language="en"
    )
    assert transcript.speakers == speakers(transcript.turns) == ["李", "Ann Lee"]
    assert speakers(pipeline.diarize(speech(3, 5)[0], voice_store=tmp_path)) == ["SPEAKER_00"]


def test_a_voice_keeps_30_s_of_all_its_recordings_and_needs_speech(pipeline, a):
    assert 29 < pipeline.enrol("Ann", np.tile(a[0], 5), a[0]).seconds <= 30
    with pytest.raises(AudioError, match="the voice of Ann: needs a second of speech"):
        pipeline.enrol("Ann", silence(3))


def heard(vector, seconds=30):
    return Voiceprint(unit(np.array(vector, float)), seconds)


def enrolled(vectors):
    speech = np.zeros(20 * RATE, np.int16)
    return [Voice(str(n), "some model", unit(x), speech) for n, x in enumerate(vectors)]


def test_a_name_goes_to_one_speaker_only():
    found = {"a": heard([0.9, 0.2]), "b": heard([1, 0]), "c": heard([-1, 0])}
    assert known_names(found, enrolled(np.eye(2)), CALIBRATION.name_margin) == {"b": "0"}


def test_a_shared_room_names_no_stranger_and_still_its_owners():
    """Everyone here has a cosine of 0.7 with everyone, and of 0.95 with their own voice."""
    room, *people = np.eye(64)
    voices = 0.7**0.5 * room + 0.3**0.5 * np.array(people[:30])
    found = {str(n): heard(x + 0.33 * people[30 + n]) for n, x in enumerate(voices)}
    names = known_names(found, enrolled(voices[:20]), CALIBRATION.name_margin)
    assert names == {str(n): str(n) for n in range(20)}


def test_a_larger_store_asks_for_more_and_less_speech_for_less_down_to_a_limit():
    voices, speaker = enrolled(np.eye(200)), np.eye(200)[0] + 0.1
    few, many = (name_scores([heard(speaker)], voices[:n])[0, 0] for n in (2, 200))
    long, short, shortest = name_scores([heard(speaker, x) for x in (60, 3, 0.5)], voices)[:, 0]
    assert many < few
    assert long < short == shortest


def test_live_speech_is_named_once_there_is_enough_of_it():
    ann, bo, *noises = np.eye(16)
    calibration = replace(CALIBRATION, name_margin=1.5, new_speaker_threshold=0.5)
    diarizer = SimpleNamespace(calibration=calibration)
    speakers = OnlineDiarizer(diarizer, SpeakerCount(), enrolled([ann]))
    spans = [span(2 * n, unit(ann + 1.1 * x)) for n, x in enumerate(noises[:8])] + [span(16, bo)]
    names = [speakers.name(spoken("so", start=x.start + 1), [x])[0] for x in spans]
    assert (names[0], names[-2], names[-1]) == ("SPEAKER_00", "0", "SPEAKER_01")


def test_voices_are_kept_replaced_and_deleted(tmp_path):
    store, odd = VoiceStore(tmp_path / "new"), "../<b>Zoë</b>"
    store.add(voice(odd))
    store.add(voice("Ann"))
    with pytest.raises(OptionError, match="already holds Ann"):
        store.add(voice("Ann", (0, 1)))
    store.add(voice("Ann", (0, 1)), replace=True)
    found = [(x.name, x.model, x.vector.tolist(), x.seconds) for x in store.voices()]
    assert found == [(odd, "some model", [1, 0], 1), ("Ann", "some model", [0, 1], 1)]
    store.remove(odd)
    assert [len(list(folder.iterdir())) for folder in (tmp_path, store.folder)] == [1, 1]
    with pytest.raises(OptionError, match="holds no voice named Bo"):
        store.remove("Bo")


def test_format_version_1_opens_and_a_newer_or_damaged_file_is_named(tmp_path):
    tensors = {"vector": np.ones(2, np.float32), "speech": np.ones(9, np.int16)}
    notes = {"format_version": "1", "name": "Ann", "model": "m"}
    save_file(tensors, tmp_path / "a.voice", notes)
    assert [x.name for x in VoiceStore(tmp_path).voices()] == ["Ann"]
    save_file(tensors, tmp_path / "a.voice", notes | {"format_version": "2"})
    with pytest.raises(FormatError, match="version 2 needs a newer Auricle"):
        VoiceStore(tmp_path).voices()
    (tmp_path / "a.voice").write_bytes(b"half")
    with pytest.raises(FormatError, match=r"a\.voice: not a stored voice"):
        VoiceStore(tmp_path).voices()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"voices": {" ": "a.wav"}}, "a name must be"),
        ({"voices": {"SPEAKER_01": "a.wav"}}, "how strangers are numbered"),
        ({"voices": {"Ann": "a.wav"}, "speakers": "off"}, "need speakers"),
        ({"channels_as_speakers": True, "speakers": 3}, "leave that at auto"),
        ({"voice_store": "nowhere"}, "no such voice store"),
    ],
)
def test_bad_options_are_refused(pipeline, keywords, message):
    with pytest.raises(OptionError, match=message):
        pipeline.transcribe(silence(1), **keywords)
