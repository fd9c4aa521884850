"""Transcripts from lines such as "Ann> Hello there.", with a word every half second."""

from auricle import Segment, Transcript, Turn, Word
from auricle.base.text import split_words


def talk(*lines, language="en"):
    segments, time = [], 1.0
    for line in lines:
        speaker, _, text = line.partition("> ") if "> " in line else ("", "", line)
        words = []
        for word in split_words(f" {text}"):
            words.append(Word(word, time, round(time + 0.4, 3), 0.9, speaker or None))
            time += 0.5
        segments.append(Segment(words[0].start, words[-1].end, text, speaker or None, tuple(words)))
    turns = tuple(Turn(x.start, x.end, x.speaker) for x in segments if x.speaker)
    return Transcript(tuple(segments), turns, language, time + 1)


def times(transcript):
    return {word.word.strip(): (word.start, word.end) for word in transcript.words}


def agrees(transcript):
    """Whether text, words and turns say the same, and reading it back mends nothing."""
    for segment in transcript.segments:
        assert "".join(x.word for x in segment.words).strip() == segment.text or not segment.words
        assert {word.speaker for word in segment.words} <= {segment.speaker}
        own = [turn for turn in transcript.turns if turn.speaker == segment.speaker]
        assert not transcript.turns or any(
            x.start < segment.end and segment.start < x.end for x in own
        )
    return not transcript.warnings and Transcript.from_json(transcript.to_json()) == transcript
