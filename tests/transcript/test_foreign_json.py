import json

import pytest

from auricle import AuricleWarning, Segment, Transcript, Word
from auricle.errors import FormatError
from auricle.server import responses

TEXT = "Hello there, friend."
TIMED = [(" Hello", 0.5, 1.0), (" there,", 1.25, 1.5), (" friend.", 2.0, 2.5)]


def read(content):
    return Transcript.from_json(json.dumps(content))


def timed(transcript):
    return [(word.word.strip(), word.start, word.end) for word in transcript.words]


def words(key="word", tidy=str, **more):
    return [{key: tidy(text), "start": start, "end": end, **more} for text, start, end in TIMED]


def segment(**more):
    return {"start": 0.5, "end": 2.5, "text": f" {TEXT}", **more}


def entry(text, start, end, **more):
    return {"offsets": {"from": round(1000 * start), "to": round(1000 * end)}, "text": text, **more}


TOKENS = [("[_BEG_]", 0, 0), (" Hel", 0.5, 0.7), ("lo", 0.7, 1), (" there", 1.25, 1.5)]
TOKENS += [(",", 1.5, 1.5), (" friend", 2, 2.5), (".", 2.5, 2.5), ("[_TT_125]", 2.5, 2.5)]
BARE = words(tidy=lambda text: text.strip(" ,."))
PAUSE = {"text": "[*]", "start": 1.5, "end": 2, "confidence": 0}
SHAPES = {
    "openai-whisper": {"segments": [segment(words=words(probability=0.5), tokens=[1])]},
    "faster-whisper": [segment(words=words(probability=0.5))],
    "stable-ts": {"segments": [segment(words=words(probability=None, tokens=[1]))], "ori_dict": {}},
    "whisperx": {"segments": [segment(words=words(tidy=str.strip, score=0.5))]},
    "whisper-timestamped": {"segments": [segment(words=[*words("text", str.strip), PAUSE])]},
    "openai": {"segments": [segment()], "words": BARE},
    "openai, words alone": {"text": TEXT, "words": BARE},
    "transformers": {"chunks": [{"text": text, "timestamp": times} for text, *times in TIMED]},
    "whisper.cpp -ojf": {
        "transcription": [entry(f" {TEXT}", 0, 3, tokens=[entry(*x, p=0.5) for x in TOKENS])]
    },
    "whisper.cpp -ml 1": {"transcription": [entry("", 0, 0.5), *(entry(*x) for x in TOKENS[1:-1])]},
}


@pytest.mark.parametrize("tool", SHAPES)
def test_each_tool_is_read_with_its_word_times(tool):
    found = read(SHAPES[tool])
    assert [segment.text for segment in found.segments] == [TEXT]
    assert timed(found) == [(text.strip(), start, end) for text, start, end in TIMED]
    assert "".join(word.word for word in found.words).strip() == TEXT
    assert not found.warnings


def test_whisperx_numerals_get_the_gap_and_words_keep_their_speakers(tmp_path):
    own = [
        {"word": "Pay", "start": 1, "end": 1.5, "score": 0.7, "speaker": "A"},
        {"word": "$25"},
        {"word": "now.", "start": 3, "end": 3.5, "score": float("nan"), "speaker": "A"},
        {"word": "No.", "start": 4, "end": 4.5, "speaker": "B"},
    ]
    content = {"start": 1, "end": 4.5, "text": " Pay $25 now. No.", "words": own, "speaker": "A"}
    (tmp_path / "x.json").write_text(json.dumps({"segments": [content]}))
    with pytest.warns(AuricleWarning, match="x.json: some words have no times"):
        found = Transcript.load(tmp_path / "x.json")
    assert found.words[:2] == [Word(" Pay", 1, 1.5, 0.7, "A"), Word(" $25", 1.5, 3, 1, "A")]
    assert [(x.text, x.speaker) for x in found.segments] == [("Pay $25 now.", "A"), ("No.", "B")]
    assert found.warnings[0].startswith("some words have no times")


def test_whisperx_chinese_gets_no_spaces():
    own = [{"word": x, "start": n, "end": n + 1} for n, x in enumerate("你好吗")]
    found = read({"segments": [{"start": 0, "end": 3, "text": "你好吗？", "words": own}]})
    assert [(x.word, x.start) for x in found.words] == [("你", 0), ("好", 1), ("吗？", 2)]


def test_plain_whisper_cpp():
    entries = [entry(f" {TEXT}", 0, 3, speaker="0"), entry(" Who is it?", 3, 4, speaker="?")]
    found = read({"result": {"language": "en"}, "transcription": entries})
    expected = Segment(0, 3, TEXT, "0"), Segment(3, 4, "Who is it?")
    assert found == Transcript(expected, language="en", duration=4)


@pytest.mark.parametrize("full", [True, False])
def test_whisper_cpp_tokens_that_split_a_character(full, tmp_path):
    parts = ["森".encode()[:2], "森".encode()[2:], "と".encode(), "海".encode()]
    tokens = [entry(x.decode(errors="surrogateescape"), n, n + 1) for n, x in enumerate(parts)]
    entries = [entry("森と海", 0, 4, tokens=tokens)] if full else tokens
    text = json.dumps({"systeminfo": "", "transcription": entries}, ensure_ascii=False, indent="\t")
    (tmp_path / "a.json").write_text(text, "utf-8", "surrogateescape")
    assert timed(Transcript.load(tmp_path / "a.json")) == [("森", 0, 2), ("と", 2, 3), ("海", 3, 4)]


def test_bytes_that_are_not_text_are_refused_from_other_tools():
    with pytest.raises(FormatError, match="not valid JSON"):
        Transcript.from_json(json.dumps([segment()]).encode().replace(b"ll", b"\xfc"))


def test_chunks_with_speakers_and_without_a_last_time():
    chunks = [{"text": f" {TEXT}", "timestamp": x} for x in ([0, 2], [2, 4], [4, None])]
    speakers = [{**chunks[0], "speaker": "A"}, {**chunks[1], "speaker": "B"}]
    with pytest.warns(AuricleWarning, match="lacks a time"):
        found = read({"chunks": chunks, "speakers": speakers})
    assert [(x.start, x.speaker) for x in found.segments] == [(0, "A"), (2, "B"), (4, "B")]
    assert found.duration > 5


def test_our_servers_answers_even_where_two_speak_at_once():
    first = tuple(Word(*x, 1, "A") for x in TIMED)
    second = (Word(" Hi.", 1.0, 1.25, 1, "B"),)
    parts = Segment(0.5, 2.5, TEXT, "A", first), Segment(1, 1.25, "Hi.", "B", second)
    transcript = Transcript(parts, language="de", duration=9)
    assert read(responses.verbose_json(transcript, "transcribe", ["segment", "word"])) == transcript
    assert timed(read(responses.verbose_json(transcript, "transcribe", ["word"]))) == timed(
        transcript
    )
    diarized = read(responses.diarized_json(transcript, []))
    assert [(x.text, x.speaker) for x in diarized.segments] == [(TEXT, "A"), ("Hi.", "B")]
    with pytest.raises(FormatError, match="text with times"):
        read(responses.plain_json(transcript))
