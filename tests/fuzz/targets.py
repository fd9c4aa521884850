"""Each parser as a function of one file's bytes, with valid files to start from."""

import gzip
import os
import shutil
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import save

from auricle import Segment, Transcript, VoiceStore, editing, formats
from auricle.base.tables import read_table
from auricle.batch.items import find_items
from auricle.editing.lists import read_list
from auricle.errors import AuricleError, AuricleWarning, OptionError
from auricle.evaluation.references import paired, score
from auricle.formats import rttm_reader, script_reader, stm
from auricle.models.cards import Card
from auricle.models.checkpoints import Checkpoint
from auricle.models.tables.folder import read_tables

SAMPLES = Path(__file__).parent.parent / "promises" / "samples"


class Target(NamedTuple):
    file: str
    use: Callable[[Path], None]
    """Parses the file, and then relies on the result as its callers do."""
    seeds: list[bytes]
    beside: tuple[Path, ...] = ()

    def prepared(self, folder):
        """Where the input goes, once the files that it needs are beside it."""
        for file in self.beside:
            shutil.copy(file, folder)
        return folder / self.file

    def error_message(self, path, content):
        """The message, or None if `content` is accepted. Whatever else happens is a fault."""
        path.write_bytes(content)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                warnings.simplefilter("ignore", AuricleWarning)
                self.use(path)
        except AuricleError as error:
            message = str(error)
        else:
            return None
        assert str(path.parent) in message, f"no file is named: {message!r}"
        assert len(message.splitlines()) == 1, f"not one line: {message!r}"
        assert len(message) < 1000, f"too long: {message!r}"
        return message


def _transcript(path):
    transcript = formats.read(path)
    edited = editing.redact(editing.clean(transcript, report=str), "Ann", report=str)
    for name in formats.FORMATS:
        formats.encode(edited if name == "json" else transcript, name)
    try:
        assert Transcript.from_json(transcript.to_json()) == transcript
    except AuricleError as error:
        raise AssertionError("it was read, but cannot be read again") from error


def _script(path):
    assert script_reader.read(path).text


def _list(path):
    names = read_list(path, needs_new=False)
    assert all(names)
    with suppress(OptionError):
        editing.redact(_SAID, names, report=str)
    editing.replace_text(_SAID, read_list(path, needs_new=True), report=str)


def _rttm(path):
    turns = [turn for recording in rttm_reader.read_all(path).values() for turn in recording.turns]
    assert all(0 <= turn.start <= turn.end < np.inf for turn in turns)


def _stm(path):
    assert all(0 <= x.start <= x.end < np.inf for part in stm.read(path).values() for x in part)


def _reference(path):
    assert score(list(paired(path, path).values())).wer.rate >= 0


def _csv_table(path):
    for quoted in (False, True):
        rows = read_table(path, {"path": ["path"]}, {"label": ["label"]}, quoted=quoted)
        assert all(set(row) == {"path", "label"} for row in rows.values())


def _manifest(path):
    items = find_items(path)
    assert len({item.name.casefold() for item in items}) == len(items)
    for item in items:
        assert b"\0" not in os.fsencode(item.path)
        assert not Path(item.name).is_absolute()
        assert ".." not in Path(f"{item.name}.json").parts


def _card(path):
    card = Card.load(path.parent, "tiny", "timbre")
    assert all(isinstance(x, dict) for x in (card.config, card.encoder, card.figures))
    assert all(isinstance(x, list) for x in (card.data, card.limits, card.classes))
    "".join([*card.classes, *card.encoder.values()]).encode()


def _voice(path):
    (voice,) = VoiceStore(path.parent).voices()
    assert np.isfinite(voice.vector @ np.ones(len(voice.vector), np.float32) + voice.seconds)
    assert (voice.vector.ndim, voice.vector.dtype) == (1, np.float32)


def _tensors(path):
    checkpoint = Checkpoint(path.parent)
    checkpoint.fingerprint()
    for name in checkpoint.names():
        with np.errstate(all="ignore"):
            assert checkpoint.tensor(name).dtype == np.float32


def _tables(path):
    for table in read_tables(Checkpoint(path.parent)).values():
        with np.errstate(all="ignore"):
            assert table.dense().shape == (len(table), table.width)
            assert table.logits(np.ones((2, table.width), np.float32)).shape == (2, len(table))
        assert table.ratio > 0
        assert (table.rule.error or 0) >= 0
        assert sum(code.width for code in table.rule.form) <= table.width


def _sample(pattern):
    return [path.read_bytes() for path in sorted(SAMPLES.glob(pattern))]


_CSV = 'Calls\r\nPath;Label;Language;Speakers\r\n"a;1.wav";café;de;2-4\r\n\r\n../b/a.mp3;;;\r\n'
_CSV_FILES = [_CSV.encode(code) for code in ("utf-8-sig", "utf-16", "cp1252")]
_JSONL = b'{"path": "a.wav", "language": "de", "speakers": 2, "prompt": "Hi"}\n{"file": "A.wav"}\n'
_SAID = Transcript((Segment(0, 2, "Ann said a, b and x.", "Bo"),))
_SRT = b"1\n00:00:01,000 --> 00:00:02,500\n- Ann: <i>Um, hi</i>\n- Bo: {\\an8}Hi\n\n"
_VTT = (
    b"WEBVTT\n\nNOTE a\n\nid\n00:01.000 --> 00:02.500 x\n<v Ann>a &amp;<00:01.500><c> b</c></v>\n"
)
_RTTM = b";; a\nSPKR-INFO a 1\nSPEAKER a 1 0.50 1.25 <NA> <NA> Ann <NA> <NA>\n"
_STM = b";; a\na 1 Ann 0.5 1.75 <o,f0> hello there\na 1 inter_segment_gap 2 3\n"
_MARKUP = b"a 1 Ann 0 2 { um / @ } it's (a) [x] $21.50\na 1 x 2 3 ignore_time_segment_in_scoring\n"
_TXT = "[00:00:00] Ann (sad): Two thirds (of it), né?\n(happy) 今天\n".encode()
_TENSORS = save({"a": np.ones((2, 2), "f4"), "b": np.ones(4, "f2"), "c": np.ones(8, "u1")})
_WEIGHTS = SAMPLES / "compressed-1" / "compressed.safetensors"
_INDEX = b'{"metadata": {}, "weight_map": {"a": "shard.safetensors"}}'


def _shards(path):
    if not (shard := path.with_name("shard.safetensors")).exists():
        shard.write_bytes(_TENSORS)
    _tensors(path)


TARGETS = {
    "transcript": Target("a.json", _transcript, _sample("transcript-*/*")),
    "srt": Target("a.srt", _transcript, [_SRT]),
    "vtt": Target("a.vtt", _transcript, [_VTT]),
    "script": Target("a.txt", _script, [_TXT]),
    "script-docx": Target("a.docx", _script, [formats.encode(_SAID, "docx")]),
    "list": Target("a.txt", _list, ['Ann=P1\n"a, b" -> é\nx\ty\n'.encode()]),
    "list-csv": Target("a.csv", _list, [b'old;new\r\n"Ann";P1\r\n']),
    "rttm": Target("a.rttm", _rttm, [_RTTM]),
    "stm": Target("a.stm", _stm, [_STM]),
    "stm-scored": Target("a.stm", _reference, [_MARKUP]),
    "txt-scored": Target("a.txt", _reference, [_TXT]),
    "csv": Target("a.csv", _csv_table, [*_CSV_FILES, b"path\tlabel\na.wav\tb\n"]),
    "gzip": Target("a.csv.gz", _csv_table, [gzip.compress(_CSV_FILES[0], mtime=0)]),
    "manifest-csv": Target("a.csv", _manifest, _CSV_FILES),
    "manifest-jsonl": Target("a.jsonl", _manifest, [_JSONL]),
    "manifest-list": Target("a.txt", _manifest, [b"a.wav\r\nb/a.wav\n\n../a.mp3\n"]),
    "card": Target("card.json", _card, _sample("card-*/card.json")),
    "voice": Target("a.voice", _voice, _sample("voice-*/*")),
    "safetensors": Target("model.safetensors", _tensors, [_TENSORS]),
    "shards": Target("model.safetensors.index.json", _shards, [_INDEX]),
    "compression": Target(
        "compression.json", _tables, _sample("compressed-1/compression.json"), (_WEIGHTS,)
    ),
    "tables": Target(
        _WEIGHTS.name, _tables, [_WEIGHTS.read_bytes()], (_WEIGHTS.with_name("compression.json"),)
    ),
}
