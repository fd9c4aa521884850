"""Folders and manifests, as people and their programs make them."""

import unicodedata
from pathlib import Path

import pandas as pd
import pytest

from auricle.batch.items import find_items
from auricle.errors import AuricleWarning, FormatError, OptionError
from tests.helpers import silence, write_media

CLEAN = [
    ("calls/a", {"language": "de", "speakers": "2"}),
    ("Lee, Bo", {"prompt": 'Say "Zoë"'}),
]
FRAME = pd.DataFrame(
    {
        "path": ["calls/a.wav", "Lee, Bo.wav"],
        "language": ["de", None],
        "speakers": [2, None],
        "prompt": [None, 'Say "Zoë"'],
    }
)
SAVED = {
    "pandas.csv": FRAME.to_csv(),
    "pandas.tsv": FRAME.to_csv(sep="\t", index=False, na_rep="NaN"),
    "pandas-european.csv": FRAME.to_csv(sep=";", decimal=","),
    "pandas.jsonl": FRAME.to_json(orient="records", lines=True),
    "python.json": '{"Path": "calls/a.wav", "language": "de", "speakers": 2.0, "prompt": NaN}\n'
    '{"Path": "Lee, Bo.wav", "language": NaN, "prompt": "Say \\"Zoë\\""}\n',
    "r.csv": '"","path","language","speakers","prompt"\n"1","calls/a.wav","de",2,NA\n'
    '"2","Lee, Bo.wav",NA,NA,"Say ""Zoë"""\n',
    "r.tsv": '"path"\t"language"\t"speakers"\t"prompt"\n"1"\t"calls/a.wav"\t"de"\t2\tNA\n'
    '"2"\t"Lee, Bo.wav"\tNA\tNA\t"Say \\"Zoë\\""\n',
    "r.txt": '"path" "language" "speakers" "prompt"\n"1" "calls/a.wav" "de" 2 NA\n'
    '"2" "Lee, Bo.wav" NA NA "Say \\"Zoë\\""\n',
    "excel.txt": "path\tlanguage\tspeakers\tprompt\t\r\ncalls\\a.wav\tde\t2\t\t\r\n"
    '"Lee, Bo.wav"\t\t\t"Say ""Zoë"""\t\r\n',
    "old-mac.csv": "sep=;\rAudio;;;\rPath;Language;Speakers;Prompt\rcalls/a.wav;German;2;\r;;;\r"
    'Lee, Bo.wav;#N/A;;"Say ""Zoë"""\r',
    "typed.csv": "path, language, speakers, prompt\ncalls/a.wav, de, 2\n./calls/a.wav, DE, 2.0\n"
    '"Lee, Bo.wav", , , Say "Zoë"\n',
}


def found(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return [(item.name, item.keywords) for item in find_items(folder / name)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAVED)
def test_a_saved_manifest_equals_a_clean_one(tmp_path, name):
    assert found(tmp_path, name, SAVED[name]) == CLEAN


@pytest.mark.parametrize("prompts", [['"Hi," he said', "b"], ['"so, yes', 'six feet 2"']])
def test_a_tsv_without_quoting_keeps_its_quotation_marks(tmp_path, prompts):
    items = found(tmp_path, "m.tsv", "path\tprompt\na.wav\t{}\nb.wav\t{}\n".format(*prompts))
    assert [keywords["prompt"] for _, keywords in items] == prompts


def test_a_list_finds_files_as_other_systems_name_them(tmp_path):
    decomposed = unicodedata.normalize("NFD", "é.wav")
    (tmp_path / "día").mkdir()
    files = [tmp_path / name for name in (f"día/{decomposed}", "a b.wav", "día/c.wav")]
    for file in files:
        file.touch()
    (tmp_path / "list").write_text("día/é.wav\r'a b.wav'\r\"día\\c.wav\"\r", "utf-16")
    items = find_items(tmp_path / "list")
    assert all(item.path.samefile(file) for item, file in zip(items, files, strict=True))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", "path,language\na.wav,xx", "row 2"),
        ("m.csv", "path,prompt\na.wav,Hello, world", "row 2: has more cells"),
        ("m.csv", "path,prompt,\nb.wav,,\na.wav,Hello, world", "row 3: has more cells"),
        ("m.csv", "path\na.wav\nb.wav,de", "row 3: has more cells"),
        ("m.csv", "path,language\na.wav,de\n./a.wav,en", "row 3: the same file as row 2"),
        ("m.csv", "path,speakers\na.wav,2.5", "row 2: speakers must be"),
        ("m.csv", "path,language,Language\na.wav,de,en", "two columns are named language"),
        ("m.csv", "path,langauge\na.wav,de", "'langauge' looks like a slip for 'language'"),
        ("m.csv", 'path,prompt\na.wav,"Hi\nb.wav,x', "row 2: check its quotation marks"),
        ("m.jsonl", '\n{"text": "a"}', "row 2: it names no path"),
        ("m.jsonl", '{"path": "a.wav", "promt": "a"}', "'promt' looks like a slip"),
        ("m.jsonl", '{"path": "a.wav", "speakers": 0}', "row 1: speakers must be"),
        ("m.json", FRAME.to_json(orient="records"), "one object on each line"),
        ("m.json", FRAME.to_json(), "path must be one value"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*not read")
def test_a_fault_in_a_manifest_is_named(tmp_path, name, text, message):
    with pytest.raises(FormatError, match=message):
        found(tmp_path, name, text)


def test_columns_that_are_not_read_are_named(tmp_path):
    with pytest.warns(AuricleWarning, match="not read: speaker, task"):
        assert found(tmp_path, "m.csv", "path,speaker,task\na.wav,Bo,translate") == [("a", {})]


def test_each_recording_gets_a_place_of_its_own(tmp_path):
    items = found(tmp_path, "list.txt", "x/a.wav\r\n\r\nx/A.mp3\n../far.wav\nx/a.wav\nlist.wav")
    far = Path(*tmp_path.parent.parts[1:], "far").as_posix()
    assert [name for name, _ in items] == ["x/a.wav", "x/A.mp3", far, "list_"]


def test_a_folder_gives_its_recordings_by_content_and_names_the_rest(tmp_path):
    write_media(tmp_path / "memo.qta", silence(0.2), "aac", container="mov")
    write_media(tmp_path / "no suffix", silence(0.2), container="wav")
    (tmp_path / "out").mkdir()
    texts = ["damaged.mp3", "photo.jpg", "out/memo.txt", "out/failures.jsonl", ".hidden.wav"]
    for name in (*texts, *(f"{n}.txt" for n in range(30))):
        (tmp_path / name).write_text("Some words.")
    with pytest.warns(AuricleWarning, match=r"31 left out.*: photo.jpg, 0.txt, .* 11 more .txt$"):
        items = find_items(tmp_path, tmp_path / "out")
    assert [item.name for item in items] == ["damaged", "memo", "no suffix"]
    with pytest.raises(OptionError, match="transcribe takes one file"):
        find_items(tmp_path / "memo.qta")


def test_a_folder_without_recordings_is_refused(tmp_path):
    with pytest.raises(OptionError, match="no recordings"):
        find_items(tmp_path)
