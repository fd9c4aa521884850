import random
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle import AuricleWarning, Transcript, formats
from auricle.editing import word_matching
from auricle.editing.alignment import aligned
from auricle.errors import FormatError, OptionError, Warnings
from auricle.formats import script_reader
from tests.editing.made_up import talk
from tests.helpers import RATE, lines, speech

pytestmark = pytest.mark.filterwarnings("ignore::auricle.AuricleWarning")


def prose(seed, count):
    """Lines in which, as in any language, a few small words are common."""
    rng, small = random.Random(seed), ["the", "of", "and", "to", "a", "in", "it"]
    return [
        " ".join(
            rng.choice(small)
            if rng.random() < 0.4
            else "".join(rng.choices("abcdefghiklmnoprstu", k=6))
            for _ in range(rng.randint(6, 14))
        )
        for _ in range(count)
    ]


def align(text, heard, speech=()):
    return aligned(script_reader.from_lines(text), heard, speech, Warnings())


def test_speech_that_got_no_words_times_a_line_and_the_start_of_the_next():
    first, _, last = talk("one two three four five", "a b c", "six seven eight nine").segments
    text = [first.text, "We did not catch a word.", last.text]
    found = align(text, Transcript((first, last), duration=9), [(1, 3.4), (3.6, 4.6), (4.8, 7)])
    assert [(x.start, x.end) for x in found.segments] == [(1, 3.4), (3.6, 4.6), (4.8, 6.9)]


def test_the_users_words_stay_exactly_and_get_the_times_of_what_was_heard():
    heard = talk("we sold 40 loaves on the frist morning", "thats all of it")
    text = ["“We sold forty  loaves — on the FIRST morning!”", "", "That’s ALL of it…"]
    found = align(text, heard)
    assert [x.text for x in found.segments] == [text[0], text[2]]
    assert [(x.start, x.end) for x in found.words] == [(x.start, x.end) for x in heard.words]
    assert [x.word for x in found.words if not x.probability] == [" forty"]
    assert not found.warnings


def test_extra_speech_and_unsaid_text_are_reported_and_derail_nothing():
    said, extra, unsaid = prose(0, 30), prose(1, 60), prose(2, 60)
    heard = talk(*extra[:40], *said[:10], *extra[40:], *said[10:])
    text = [*said[:10], *unsaid[:5], *said[10:20], *unsaid[5:], *said[20:]]
    found = align(text, heard)
    starts = {x.text: x.start for x in heard.segments}
    assert [x.text for x in found.segments] == text
    assert [x.start for x in found.segments if not x.is_unspoken] == [starts[x] for x in said]
    assert [x.text for x in found.segments if x.is_unspoken] == unsaid
    assert "line 11-15 " in found.warnings[0]
    assert "line 26-80 " in found.warnings[0]
    assert found.warnings[1].startswith(f"{len(' '.join(extra).split())} spoken words are not in")
    with pytest.warns(AuricleWarning, match="never said, in 60 of"):
        assert max(unsaid[0].split(), key=len) not in formats.render(found, "srt")


def test_a_line_whose_first_word_was_missed_begins_before_its_second():
    found = align(
        ["one two three four five", "Well six seven eight nine"],
        talk("one two three four five", "- six seven eight nine"),
    )
    assert 3.4 <= found.segments[1].start < found.segments[1].words[1].start


@pytest.mark.parametrize(("text", "heard"), [(40, 40), (1, 400), (400, 1)])
def test_a_text_of_another_recording_is_refused(text, heard):
    with pytest.raises(OptionError, match="not of this recording"):
        align(prose(3, text), talk(*prose(4, heard)))


def test_an_hour_of_one_passage_again_and_again_takes_little_memory():
    text = prose(5, 20) * 50
    heard = talk(*(line.replace(" of ", " off ") for line in text))
    tracemalloc.start()
    found = align(text, heard)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [x.start for x in found.segments] == [x.start for x in heard.segments]
    assert peak < 40e6


def test_a_script_without_spaces():
    heard = talk("我们今天学习中国历史", "明天学习文化", language="zh")
    found = align(["我们今天学习中国的历史。", "明天学习文化！"], heard)
    assert [x.start for x in found.segments] == [x.start for x in heard.segments]


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 4))
def test_the_path_is_the_best_of_all(seed, rows, columns):
    rng = np.random.default_rng(seed)
    gains, edges = rng.normal(size=(rows, columns)), np.full(rows + 1, rng.uniform(0.1, 0.8))

    def gap(row, column, to_row, to_column):
        cost = word_matching._EXTENSION * (to_row - row + to_column - column)
        return cost + 2 * edges[0] * ((to_row > row) + (to_column > column))

    def score(path):
        starts, ends = [(0, 0), *((i + 1, j + 1) for i, j in path)], [*path, (rows, columns)]
        return sum(gains[x] for x in path) - sum(
            gap(*a, *b) for a, b in zip(starts, ends, strict=True)
        )

    def paths(row, column):
        yield []
        for i in range(row, rows):
            for j in range(column, columns):
                yield from ([(i, j), *rest] for rest in paths(i + 1, j + 1))

    assert score(word_matching._best_path(gains, edges)) == pytest.approx(
        max(map(score, paths(0, 0)))
    )


def test_real_speech(either):
    samples, text = speech(0, 1, 2, 3, pause=0.5)[0], [text for _, text in lines()[:4]]
    found = either.align(samples, [f"{'AB'[n % 2]}: {line}" for n, line in enumerate(text)])
    starts = np.cumsum([0, *(len(clip) / RATE + 0.5 for clip, _ in lines()[:3])])
    assert [(x.speaker, x.text) for x in found.segments] == list(zip("ABAB", text, strict=True))
    np.testing.assert_allclose([x.start for x in found.segments], starts, atol=0.3)


@pytest.mark.parametrize("format", ["txt", "docx", "srt", "vtt", "json"])
def test_each_format_that_people_correct_is_a_script(format, tmp_path):
    before = talk("Ann> Note: we left.", "Dr. Bo Lee> Why?", "Ann> It was late.")
    formats.write(before, tmp_path / f"a.{format}")
    found = script_reader.read(tmp_path / f"a.{format}").segments
    assert [(x.speaker, x.text) for x in found if x.text] == [
        (x.speaker, x.text) for x in before.segments
    ]


def test_tracked_changes_count_as_accepted(tmp_path):
    import docx
    from docx.oxml import OxmlElement

    paragraph = (document := docx.Document()).add_paragraph("We ")
    for kind, text in (("w:del", "went"), ("w:ins", "left")):
        run = paragraph.add_run(text)._r
        paragraph._p.append(change := OxmlElement(kind))
        change.append(run)
    document.save(tmp_path / "a.docx")
    assert script_reader.read(tmp_path / "a.docx").text == "We left"


@pytest.mark.parametrize(
    ("name", "cause"), [("a.docx", "not a Word file"), ("a.txt", "has no words")]
)
def test_a_bad_script_is_refused(name, cause, tmp_path):
    (tmp_path / name).write_text("...\n")
    with pytest.raises(FormatError, match=cause):
        script_reader.read(tmp_path / name)
