"""New speakers for words that were already recognised or corrected."""

import stat
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from auricle import AuricleWarning, Classification, Segment, Transcript, Turn
from auricle.cli.commands import app
from auricle.diarization.attribution import SpeakerAttribution
from auricle.diarization.reassignment import check_length, reassigned
from auricle.errors import OptionError, Warnings
from auricle.options import SpeakerCount
from auricle.transcript.word_times import spelling
from tests.diarization.made_up import DIARIZER, span, spoken
from tests.helpers import EXAMPLE, silence


def said(text, start, speaker, **fields):
    """A word a second."""
    words = tuple(replace(word, speaker=speaker) for word in spoken(text, 1, start))
    return Segment(start, words[-1].end, spelling(words), speaker, words, **fields)


def again(segments, owners):
    """`owners` has the true voice of every 2 s."""
    speakers = SpeakerAttribution(DIARIZER, SpeakerCount.parse(len(set(owners))), [])
    speakers.add(None, [span(2 * n, np.eye(4)[x]) for n, x in enumerate(owners)])
    turns = tuple(Turn(x.start, x.end, x.speaker) for x in segments if x.speaker)
    return reassigned(Transcript(tuple(segments), turns), speakers, Warnings())


def lines_of(transcript):
    return [(segment.speaker, segment.text) for segment in transcript.segments]


def diarize(*arguments):
    done = CliRunner().invoke(app, ["diarize", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_a_segment_is_cut_where_the_voice_changes_and_nowhere_else():
    calm = Classification("neutral", {"neutral": 1.0})
    before = said("One. Two. Three four. Five six.", 0, "SPEAKER_00", emotion=calm, language="en")
    found = again([before], [0, 0, 1])
    assert lines_of(found) == [("SPEAKER_00", "One. Two. Three four."), ("SPEAKER_01", "Five six.")]
    assert [replace(word, speaker="SPEAKER_00") for word in found.words] == list(before.words)
    assert {(x.emotion.label, x.language) for x in found.segments} == {("neutral", "en")}
    assert found.turns == (Turn(0, 4, "SPEAKER_00"), Turn(4, 6, "SPEAKER_01"))


def test_only_a_sentence_that_the_former_speakers_cut_is_joined():
    texts = ("We went", "to town.", "And then", "back home.")
    names = ("SPEAKER_00", "SPEAKER_01", "SPEAKER_00", "SPEAKER_00")
    found = again([said(texts[n], 2 * n, names[n]) for n in range(4)], [0] * 4)
    assert [x.text for x in found.segments] == ["We went to town.", "And then", "back home."]


def test_text_without_word_times_stays_whole():
    found = again([Segment(0, 2.4, "One  two"), Segment(2.4, 4, "three")], [0, 1])
    assert (lines_of(found), found.words) == (
        [("SPEAKER_00", "One  two"), ("SPEAKER_01", "three")],
        [],
    )


def test_a_name_stays_where_it_is_plainly_the_same_person():
    before = [said("One two.", 0, "Ann"), said("Three four. Five six.", 2, "Bo")]
    with pytest.warns(AuricleWarning, match="no new speaker is plainly Bo"):
        found = again(before, [0, 1, 2])
    assert found.speakers == ["Ann", "SPEAKER_00", "SPEAKER_01"]


@pytest.mark.parametrize(("duration", "seconds"), [(60, 30), (60, 90), (0, 5)])
def test_the_transcript_of_another_recording_is_refused(duration, seconds):
    transcript = Transcript((Segment(0, 10, "Hello."),), duration=duration)
    check_length(transcript, duration or 90)
    with pytest.raises(OptionError, match="not of this recording"):
        check_length(transcript, seconds)


def test_a_silent_recording_is_refused(pipeline):
    with pytest.raises(OptionError, match="no speech was found"):
        pipeline.assign_speakers(silence(3), Transcript((Segment(0, 2, "Hello."),)))


def test_the_command_keeps_corrections_and_the_file_it_read(pipeline, tmp_path, monkeypatch):
    first = pipeline.transcribe(EXAMPLE, language="en", speakers=1)
    corrected = replace(first.segments[0], text="Danke for coming, Zoë.")
    replace(first, segments=(corrected, *first.segments[1:])).save(
        path := tmp_path / "interview.json"
    )
    path.chmod(0o600)
    content, before = path.read_bytes(), Transcript.load(path)
    monkeypatch.delattr("auricle.pipeline.pipeline.Transcriber")
    with pytest.warns(AuricleWarning, match="named interview-2"):
        diarize(EXAMPLE, "--transcript", path, "--speakers", 2, "-o", tmp_path, "-f", "json")
    found = Transcript.load(written := tmp_path / "interview-2.json")
    assert (path.read_bytes(), stat.S_IMODE(written.stat().st_mode)) == (content, 0o600)
    assert [replace(word, speaker="SPEAKER_00") for word in found.words] == before.words
    assert (found.models, found.duration) == (before.models, before.duration)
    printed = diarize(EXAMPLE, "--transcript", path)
    assert "SPEAKER_00: Danke for coming, Zoë." in printed
    assert printed.count("SPEAKER_01") == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("a.wav -f srt", "srt needs words"), ("a.wav b.wav --transcript a.json", "one recording")],
)
def test_the_command_names_what_cannot_be_done(arguments, message):
    with pytest.raises(OptionError, match=message):
        diarize(*arguments.split())
