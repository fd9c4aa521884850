import gzip

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from auricle.base.text_files import read_text
from auricle.errors import AuricleWarning, FormatError


def read(folder, content):
    (folder / "t.txt").write_bytes(content)
    return read_text(folder / "t.txt")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
@given(
    st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\n\ufeff"))),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_unicode_comes_back_with_plain_line_ends(tmp_path, lines, encoding, end):
    assert read(tmp_path, end.join(lines).encode(encoding)) == "\n".join(lines)


@pytest.mark.parametrize(
    "text",
    [
        "path\ncafé.wav\n",
        "path\nMüller.wav\n",
        "path;label\na.wav;José\nb.wav;Zoë\n",
        "café",
        "path,label\né 1.wav,a\né 2.wav,b\n",
        "I said à to them.",
        "I don’t know – it costs €5, or £4.",
        "Sie würde schön zählen, sagte er, und schrieb „Gruß“ darunter.",
        "Il a dit «\xa0un café\xa0», très tôt.",
        "¿Dónde está el niño?",
    ],
)
def test_windows_1252_opens_however_short_and_says_so(tmp_path, text):
    with pytest.warns(AuricleWarning, match="read as Windows-1252"):
        assert read(tmp_path, text.encode("cp1252")) == text


@pytest.mark.parametrize(
    "content",
    [
        "Привет, как дела?".encode("cp1251"),
        "path,label\na.wav,радость\nb.wav,грусть\n".encode("cp1251"),
        "Καλημέρα σε όλους.".encode("cp1253"),
        "今日は会議があります。".encode("cp932"),
        "Sie würde schön zählen".encode() + b"\xff",
        "Привет, как дела? It".encode() + b"\x92s fine",
    ],
)
def test_other_code_pages_and_stray_bytes_are_refused(tmp_path, content):
    with pytest.raises(FormatError, match=r"encoding .* stray bytes; save it as UTF-8"):
        read(tmp_path, content)


def test_what_is_not_text_is_refused(tmp_path):
    for content in ("ab".encode("utf-32"), "ab".encode("utf-16")[:-1], gzip.compress(b"a")):
        with pytest.raises(FormatError, match="UTF-"):
            read(tmp_path, content)
