import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle import Segment, Transcript, Turn, Word, formats
from auricle.errors import AuricleWarning, FormatError, OptionError

TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=8)
START, END = st.floats(0, 50), st.floats(50, 100)
WORDS = st.builds(Word, TEXT, START, END, st.floats(0, 1), st.none() | TEXT)
SEGMENTS = st.builds(
    Segment,
    START,
    END,
    TEXT.map(str.strip),
    st.none() | TEXT,
    st.lists(WORDS, max_size=3).map(tuple),
)
TURNS = st.lists(st.builds(Turn, START, END, TEXT), max_size=3).map(tuple)
TRANSCRIPTS = st.builds(
    Transcript, st.lists(SEGMENTS, max_size=3).map(tuple), TURNS, st.none() | TEXT, END
)

VERSION_1 = """{"format_version": 1, "text": "Hi.", "language": "en", "duration": 2.0,
 "segments": [{"id": 0, "start": 0.5, "end": 1.0, "text": "Hi.", "speaker": "SPEAKER_00", "words":
  [{"word": " Hi.", "start": 0.5, "end": 1.0, "probability": 0.9, "speaker": "SPEAKER_00"}]}],
 "turns": [{"start": 0.4, "end": 1.1, "speaker": "SPEAKER_00"}], "warnings": ["cut short"]}"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_format_version_1_opens_and_saves_whole(encoding, tmp_path):
    (tmp_path / "a.json").write_text(VERSION_1, encoding, newline="\r\n")
    transcript = Transcript.load(tmp_path / "a.json")
    assert transcript.words == [Word(" Hi.", 0.5, 1.0, 0.9, "SPEAKER_00")]
    transcript.save(tmp_path / "b.json")
    assert json.loads((tmp_path / "b.json").read_bytes()) == json.loads(VERSION_1)


def test_a_transcript_that_notepad_saved_as_ansi_opens(tmp_path):
    (tmp_path / "a.json").write_text(VERSION_1.replace("Hi.", "Grüße für Zoë."), "cp1252")
    with pytest.warns(AuricleWarning, match="Windows-1252"):
        assert Transcript.load(tmp_path / "a.json").text == "Grüße für Zoë."


@pytest.mark.filterwarnings("ignore::auricle.AuricleWarning")
@given(TRANSCRIPTS)
def test_any_transcript_comes_back_equal_and_renders(transcript):
    assert Transcript.from_json(transcript.to_json()) == transcript
    assert all(isinstance(formats.encode(transcript, name), bytes) for name in formats.FORMATS)


def test_whispers_own_json_opens():
    segment = {"id": 0, "seek": 0, "start": 0, "end": 2, "text": " Hello.", "tokens": [1]}
    found = Transcript.from_json(json.dumps({"text": " Hello.", "segments": [segment]}))
    assert found == Transcript((Segment(0, 2, "Hello."),), duration=2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "version 2 needs a newer Auricle"),
        ('"segments"', '"parts"', "has no 'segments'"),
        ('"start": 0.5, "end": 1.0, "p', '"start": "0", "end": 1, "p', "word 0 of segment 0"),
        ('"start": 0.4', '"start": NaN', "turn 0 .* out of range"),
        ('"end": 1.1', '"end": 0.1', "ends before it starts"),
        ("]}]", "", "not valid JSON"),
    ],
)
def test_a_bad_transcript_names_file_and_cause(old, new, message, tmp_path):
    (tmp_path / "a.json").write_text(VERSION_1.replace(old, new))
    with pytest.raises(FormatError, match=f"a.json: .*{message}"):
        Transcript.load(tmp_path / "a.json")


KEYS = st.sampled_from(["segments", "words", "turns", "start", "end", "text", "word", "speaker"])
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
)


@given(JSON)
def test_any_json_opens_or_is_refused(content):
    with contextlib.suppress(FormatError):
        assert isinstance(Transcript.from_json(json.dumps({"segments": [content]})).text, str)


def test_save_does_not_write_json_under_another_formats_name(tmp_path):
    with pytest.raises(OptionError, match=r"formats\.write"):
        Transcript().save(tmp_path / "a.srt")


@pytest.mark.parametrize(
    "emotion",
    [
        '"sad"',
        "{}",
        '{"label": "sad", "layers": [NaN]}',
        '{"label": "a", "probabilities": {"a": "1"}}',
    ],
)
def test_a_malformed_emotion_is_refused(emotion):
    with pytest.raises(FormatError, match="the emotion of segment 0"):
        Transcript.from_json(
            f'{{"segments": [{{"start": 0, "end": 1, "text": "", "emotion": {emotion}}}]}}'
        )
