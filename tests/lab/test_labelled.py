"""The loaders of labelled clips, on made-up trees."""

import csv
import io
import json
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from auricle.base.tables import read_table
from auricle.errors import AuricleError, AuricleWarning, FormatError, OptionError
from auricle.lab.corpora.labelled import load
from tests.helpers import silence, write_media

COLUMNS = {"path": ("path",), "label": ("label",)}
ROWS = [
    ("Path", "LABEL", "Speaker"),
    *((f"é {n}.wav", "ab"[n % 2], f"s{n // 2}") for n in range(12)),
]
shared_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def make(root, files):
    for name, content in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, "utf-8")
    return root


def described(parts, *fields):
    return [[tuple(getattr(item, field) for field in fields) for item in part] for part in parts]


def saved(rows, delimiter=",", ends="\n"):
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=ends).writerows(rows)
    return text.getvalue()


@pytest.fixture
def clips(tmp_path):
    return make(tmp_path, [row[0] for row in ROWS[1:]])


@pytest.mark.parametrize(
    "content",
    [
        saved(ROWS, ";", "\r\n").encode("utf-8-sig"),
        saved(ROWS, "\t", "\r").encode("utf-16"),
        saved([("My clips", "", ""), (), *ROWS[:5], ("", "", ""), *ROWS[5:], ()]).encode("cp1252"),
        (
            "sep=;\n" + saved([(f" {a}", b, c, "note, with; marks") for a, b, c in ROWS], ";")
        ).encode(),
        saved([(f'"{x}"' for x in row) for row in ROWS], "\t").replace('"""', '"').encode(),
        unicodedata.normalize("NFD", saved(ROWS)).encode(),
        saved([ROWS[0], *((f".\\{a}", b, c) for a, b, c in ROWS[1:])]).encode(),
        saved([("", *ROWS[0], "split"), *((n, *x, "NA") for n, x in enumerate(ROWS[1:]))]).encode(),
    ],
)
@pytest.mark.filterwarnings("ignore::auricle.errors.AuricleWarning")
def test_a_table_from_a_spreadsheet_equals_a_clean_one(content, clips):
    (clips / "saved.csv").write_bytes(content)
    make(clips, {"clean.csv": saved(ROWS)})
    assert load("own", clips / "saved.csv") == load("own", clips / "clean.csv")


@shared_folder
@given(
    st.lists(st.tuples(*[st.text('a",;\t\n é', min_size=1).map("x{}x".format)] * 2)),
    st.sampled_from(",;\t"),
)
def test_any_cells_come_back(tmp_path, rows, delimiter):
    (tmp_path / "t.csv").write_bytes(saved([COLUMNS, *rows], delimiter).encode())
    assert [tuple(x.values()) for x in read_table(tmp_path / "t.csv", COLUMNS).values()] == rows


@shared_folder
@given(st.binary(), st.sampled_from([b"", b"path,label\n", b'path;label\n"']))
def test_any_bytes_give_clips_or_a_named_error(tmp_path, noise, start):
    (tmp_path / "t.csv").write_bytes(start + noise)
    with pytest.raises(AuricleError, match=r"t\.csv: "):
        load("own", tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("name", "kind")], "names the columns path and label"),
        ([*ROWS[:3], ("gone.wav", "a")], "row 4: no such file: 'gone.wav'"),
        ([*ROWS[:3], (), ("é 7.wav",)], "row 5: has no label"),
        ([*ROWS, ROWS[1]], "row 14: the same file as row 2"),
        ([("file", "class", "split"), ("é 0.wav", "a", "later")], "row 2: the split must be"),
        ([ROWS[0], *ROWS[1::2]], "all its clips are of the class 'a'"),
        ([*ROWS[:3], ("é 7.wav", "NA")], "row 4: has no label"),
        ([*ROWS[:3], ("é 7.wav", "a", "Lee", "Bo")], "row 4: has more cells"),
        ([*ROWS[:3], ("é 7.wav", "A", "s5")], "the classes 'a' and 'A' differ only in spelling"),
        ([("path", "label", "speakre"), *ROWS[1:]], "'speakre' looks like a slip for 'speaker'"),
        (ROWS[:5], "takes 3 of them, not 2"),
        (
            [(*ROWS[0], "split"), (*ROWS[1], "train"), (*ROWS[2], "test")],
            "s0 is in both train and test",
        ),
    ],
)
def test_a_fault_in_a_table_is_named(rows, message, clips):
    with pytest.raises((FormatError, OptionError), match=message):
        load("own", make(clips, {"t.csv": saved(rows)}) / "t.csv")


def test_folders_are_split_by_speaker_with_every_class_in_every_part(tmp_path):
    names = [f"common/p{n}/{take}.wav" for n in range(20) for take in range(3)]
    parts = load("own", make(tmp_path, [*names, *(f"rare/p{n}/0.FLAC" for n in range(3))]))
    speakers = [{item.speaker for item in part} for part in parts]
    assert ([len(part) for part in speakers], len(set.union(*speakers))) == ([14, 3, 3], 20)
    assert all({item.label for item in part} == {"common", "rare"} for part in parts)


def test_folders_take_any_recording_and_name_what_they_leave_out(tmp_path):
    make(tmp_path, [*(f"{x}/p{n}/0.wav" for x in "ab" for n in range(3)), "a/notes.txt"])
    write_media(memo := tmp_path / "a/p0/memo.qta", silence(0.2), "aac", container="mov")
    with pytest.warns(AuricleWarning, match="1 left out.*a/notes.txt"):
        parts = load("own", tmp_path)
    assert memo in [item.path for part in parts for item in part]


def test_clips_without_speakers_get_a_warning(tmp_path):
    with pytest.warns(AuricleWarning, match="20 clips name no speaker"):
        parts = load("own", make(tmp_path, [f"{'ab'[n % 2]}/{n}.wav" for n in range(20)]))
    assert [len(part) for part in parts] == [14, 3, 3]


def test_a_named_test_part_stays_and_validation_comes_from_training(clips):
    rows = [
        (*ROWS[0], "split"),
        *((*row, "Test" if row[2] == "s0" else "train") for row in ROWS[1:]),
    ]
    parts = load("own", make(clips, {"t.csv": saved(rows)}) / "t.csv")
    assert ([len(part) for part in parts], parts.test[0].speaker) == ([8, 2, 2], "s0")


def test_crema_d_has_63_10_and_18_actors(tmp_path):
    names = [f"AudioWAV/{actor}_DFA_ANG_XX.wav" for actor in range(1001, 1092)]
    parts = load(
        "crema-d",
        make(tmp_path, [*names, "AudioMP3/1002_DFA_ANG_XX.mp3", "AudioWAV/1040_ITH_ANG_X.wav"]),
    )
    assert [len(part) for part in parts] == [63, 10, 19]
    assert (parts.test[0].speaker, parts.test[0].label) == ("1005", "angry")


def test_emodbs_german_initials(tmp_path):
    names = [
        f"wav/{speaker}a01{letter}a.wav" for speaker in ("03", "08", "09") for letter in "AEFLNTW"
    ]
    for part in load("emodb", make(tmp_path, names)):
        assert " ".join(item.label for item in part) == "fear disgust happy bored neutral sad angry"


def test_iemocap_merges_excited_and_finds_the_speaker_in_the_last_field(tmp_path):
    for session in range(1, 6):
        dialog, folder = f"Ses0{session}F_script01_1", tmp_path / f"Session{session}"
        turns = {"F000": "exc", "M000": "hap", "F001": "xxx", "M001": "fru"}
        blocks = (
            f"[1.2000 - 3.4500]\t{dialog}_{x}\t{code}\t[3.0, 2.5, 2.0]\r\nC-E2:\tNeutral;\t()\r\n"
            for x, code in turns.items()
        )
        labels = "% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]\n\n" + "\n".join(blocks)
        others = dict.fromkeys([f"._{dialog}.txt", f"Attribute/{dialog}.txt"], "[")
        make(folder / "dialog/EmoEvaluation", {f"{dialog}.txt": labels, **others})
        make(folder / "sentences/wav" / dialog, [f"{dialog}_{turn}.wav" for turn in turns])
    train, valid, test = described(load("iemocap", tmp_path, fold=1), "speaker", "label")
    assert (len(train), valid, test) == (7, [("5M", "happy")], [("1F", "happy"), ("1M", "happy")])
    with pytest.raises(OptionError, match="1 to 5"):
        load("iemocap", tmp_path, fold=0)


def test_m3ed_names_speakers_by_series_and_leaves_out_empty_clips(tmp_path):
    shows = {}
    for show in ("train", "val", "test"):
        turns = {
            f"{show}_1_{n}": {"Speaker": role, "EmoAnnotation": {"final_main_emo": "Anger"}}
            for n, role in enumerate("AB")
        }
        people = {"A": {"Name": "甲"}, "B": {"Name": "乙"}}
        shows[show] = {f"{show}_1": {"SpeakerInfo": people, "Dialog": turns}}
        make(tmp_path, {f"splitInfo/movie_list_{show}.txt": f"{show}\n"})
        make(
            tmp_path / "modality_speech", {f"A_{show}_1_0.wav": "", f"B_{show}_1_1.wav": "x" * 9000}
        )
    make(tmp_path, {"annotation.json": json.dumps(shows, ensure_ascii=False)})
    with pytest.warns(AuricleWarning, match="3 clips are missing or too short"):
        parts = load("m3ed", tmp_path)
    assert described(parts, "speaker", "label") == [[(f"{show}/乙", "angry")] for show in shows]
    with pytest.raises(FormatError, match="not M3ED's annotation"):
        load("m3ed", make(tmp_path, {"annotation.json": "{}"}))


def test_daic_woz_with_its_known_faults(tmp_path):
    header = "Participant_ID,PHQ8_Binary,PHQ8_Score,Gender\n"
    make(
        tmp_path,
        {
            "train_split_Depression_AVEC2017.csv": header + "409,0,10,1\n318,0,9,0\n",
            "dev_split_Depression_AVEC2017.csv": header + "373,0,2,1\n",
            "full_test_split.csv": header.replace("8", "") + "300,1,20,1\n",
        },
    )
    turns = "1\t2\tEllie\thi\n\n3\t4\tParticipant\t<sync>\n5\t6\tParticipant\t\n"
    turns += '400\t401\tParticipant\t"so, yes\n500\t501\tParticipant\tno\n'
    for person in (409, 318, 373, 300):
        transcript = "start_time\tstop_time\tspeaker\tvalue\n" + turns
        make(
            tmp_path / f"{person}_P",
            {f"{person}_AUDIO.wav": "", f"{person}_TRANSCRIPT.csv": transcript},
        )
    train, valid, test = described(load("daic-woz", tmp_path), "label", "span")
    assert train[::2] == [("depressed", (400, 401)), ("not depressed", (434.32, 435.32))]
    assert valid == [("not depressed", (500, 501))]
    assert test == [("depressed", (400, 401)), ("depressed", (500, 501))]
