"""Transcripts for the tests of subtitles."""

import random

from auricle import Segment, Transcript, Word


def crosstalk(seed, speakers=("Ann", "Bo")):
    """Everyone talks for a minute without heeding the others. No two words are the same."""
    rng, segments = random.Random(seed), []
    for speaker in speakers:
        time, count = rng.uniform(0, 3), 0
        while time < 60:
            words = []
            for _ in range(rng.choice([1, 2, 8, 25])):
                length, count = rng.uniform(0.12, 0.55), count + 1
                words.append(
                    Word(
                        f" w{speaker[-1]}_{count}",
                        round(time, 3),
                        round(time + length, 3),
                        1,
                        speaker,
                    )
                )
                time += length + rng.choice([0, 0, 0, 0.1])
            text = "".join(word.word for word in words).strip()
            segments.append(Segment(words[0].start, words[-1].end, text, speaker, tuple(words)))
            time += rng.choice([0, 0.4, 3])
    return Transcript(tuple(sorted(segments, key=lambda x: x.start)), duration=80)
