"""What Python makes of some transcripts and edits. The page's own code must make the same.

After a change to either, run: python -m tests.formats.fixtures
"""

import json
from dataclasses import replace

from auricle import Classification, Segment, Transcript, Word, editing, formats
from tests.editing.made_up import talk
from tests.formats.talk import crosstalk
from tests.helpers import ROOT

FILE = ROOT / "web" / "test" / "fixtures.json"
NASTY = "</script><img src=x onerror=alert(1)>{{audio}}&amp;--> {\\an8}"
THAI = "ถนนในเมืองมีรถติดมาก" * 5
CHAT = talk(
    "Ann> Thanks for coming in today.",
    "Ann> I went home. I slept.",
    "Bo> We sold about for tea loaves at the café, and people kept on coming because it was warm.",
    "Cy> Note: that's a busy start!",
    "Bo> It was.",
)


def changed(transcript, index, **fields):
    segments = list(transcript.segments)
    segments[index] = replace(segments[index], **fields)
    return replace(transcript, segments=tuple(segments))


def retyped(index, text):
    return ["type", index, text], changed(CHAT, index, text=text)


def cases():
    """Each has a transcript, an edit as the page's test makes it, and what Python gives for it."""
    scripts = talk(
        "Ann> מה שלומך?",
        "Bo> iPhone זה טלפון טוב מאוד, אבל הוא יקר מדי בשבילי השנה.",
        "דנה> 5 apples?",
        "a speaker with a name that goes on and on and on> Hello there.",
        f"Bo> {NASTY}",
    )
    letters = tuple(Word(x, 20 + n / 10, 20.1 + n / 10) for n, x in enumerate(THAI))
    japanese = Segment(40, 49, "今日は「いい天気」なので、コーヒーを飲みます。" * 2)
    unspaced = Transcript(
        (Segment(10, 19, THAI), Segment(20, 30, THAI, None, letters), japanese), duration=60
    )
    marked = changed(CHAT, 1, emotion=Classification("happy", {"happy": 1.0}), paragraph=False)
    short = crosstalk(0, ["A", "B", "C"])
    short = replace(short, segments=tuple(x for x in short.segments if x.start < 8))
    split = editing.split_segment(CHAT, 2, 9)
    edits = {
        "a word is mended": retyped(2, CHAT.segments[2].text.replace("for tea", "forty")),
        "a word is added": retyped(0, "Thanks very much for coming in today."),
        "words are deleted": retyped(1, "I slept."),
        "case and marks change": retyped(3, "note — “That is a busy start”"),
        "a segment is deleted": (
            ["type", 1, ""],
            replace(CHAT, segments=CHAT.segments[:1] + CHAT.segments[2:]),
        ),
        "a paragraph is split": (["enter", "and people"], changed(split, 3, paragraph=True)),
        "paragraphs are joined": (
            ["backspace", "Note:"],
            changed(editing.assign_speaker(CHAT, [3], "Bo"), 4, paragraph=True),
        ),
        "words get a new speaker": (
            ["assign", "nd people kept on coming because it was wa", "Di"],
            editing.assign_speaker(split, [3], "Di"),
        ),
        "a speaker is renamed": (
            ["rename", "Bo", "Dr. Ö"],
            editing.rename_speakers(CHAT, {"Bo": "Dr. Ö"}),
        ),
        "speakers are merged": (
            ["rename", "Cy", "Bo"],
            changed(
                changed(editing.rename_speakers(CHAT, {"Cy": "Bo"}), 3, paragraph=True),
                4,
                paragraph=True,
            ),
        ),
    }
    unedited = {"emotion": marked, "scripts": scripts, "no spaces": unspaced, "crosstalk": short}
    yield from ((name, before, None, before) for name, before in unedited.items())
    yield from ((name, CHAT, edit, after) for name, (edit, after) in edits.items())


def content():
    lines = (
        json.dumps(
            {
                "name": name,
                "before": json.loads(before.to_json()) if not edit else None,
                "edit": edit,
                "after": json.loads(after.to_json()) if edit else None,
                "files": {
                    format: formats.render(after, format) for format in ("txt", "srt", "vtt")
                },
            },
            ensure_ascii=False,
        )
        for name, before, edit, after in cases()
    )
    return '{"chat": ' + CHAT.to_json().strip() + ',\n"cases": [\n' + ",\n".join(lines) + "\n]}\n"


if __name__ == "__main__":
    FILE.write_text(content(), "utf-8")
