import errno
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from auricle.base.files import atomic_file
from auricle.errors import AuricleWarning, ModelError
from auricle.models.cache import cached_folder, private_folder

posix = pytest.mark.skipif(os.name != "posix", reason="other systems have no modes")
NAME = "whisper-0123456789abcdef-int8"


def fill(folder):
    (folder / "whole").write_bytes(b"weights")


@pytest.mark.slow
def test_a_killed_conversion_is_not_taken_for_whole(own_cache):
    code = "import os; from auricle.models.cache import cached_folder as c; "
    code += "c('entry', lambda folder: ((folder / 'half').touch(), os._exit(9)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert {path.name for path in cached_folder("entry", fill).iterdir()} == {"whole", "checksum"}
    assert not list(own_cache.glob("*.partial"))


def test_racing_runs_fill_an_entry_once(own_cache):
    calls = []

    def slow(folder):
        calls.append(folder)
        time.sleep(0.2)
        fill(folder)

    with ThreadPoolExecutor(4) as pool:
        whole = list(pool.map(lambda _: (cached_folder("e", slow) / "whole").exists(), range(4)))
    assert (len(calls), whole) == (1, [True] * 4)


def test_a_full_disk_is_named_and_leaves_no_entry(own_cache):
    def full(folder):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(ModelError, match=r"No space left.*AURICLE_CACHE"):
        cached_folder("entry", full)
    assert not [path for path in own_cache.iterdir() if path.is_dir()]


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    def interrupted():
        with atomic_file(tmp_path / "a.txt") as file:
            file.write(b"new")
            raise KeyboardInterrupt

    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def zero(path):
    status = path.stat()
    path.write_bytes(b"we\0\0hts")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("harm", [zero, lambda path: os.truncate(path, 3), os.unlink])
def test_a_damaged_entry_is_made_again(own_cache, harm):
    harm(cached_folder(NAME, fill) / "whole")
    with pytest.warns(AuricleWarning, match="damaged"):
        assert (cached_folder(NAME, fill) / "whole").read_bytes() == b"weights"
    (own_cache / NAME / ".DS_Store").touch()
    cached_folder(NAME, pytest.fail)


@pytest.mark.filterwarnings("error")
def test_entries_without_a_checksum_are_replaced_and_nothing_else_is_touched(own_cache):
    old = [f"{NAME}/whole", "clips2-0123456789abcdef/samples", "graphs/activity-2-91c32e73.onnx"]
    kept = {"whisper-notes", "mine-0123456789abcdef-int8"}
    for name in (*old, *(f"{folder}/file" for folder in kept)):
        (own_cache / name).parent.mkdir(parents=True)
        (own_cache / name).write_bytes(b"old")
    assert (cached_folder(NAME, fill) / "whole").read_bytes() == b"weights"
    assert {path.name for path in own_cache.iterdir() if path.is_dir()} == {NAME, *kept}


def mode(path):
    return path.stat().st_mode & 0o777


@posix
@pytest.mark.parametrize("name", [NAME, "parakeet-0123456789abcdef-float32"])
def test_the_cache_is_private_also_if_it_was_not(own_cache, name):
    made = [own_cache, cached_folder(name, fill), private_folder("summaries")]
    assert [mode(path) for path in made] == [0o700] * 3
    for path in made:
        path.chmod(0o755)
    cached_folder(name, pytest.fail)
    assert [mode(path) for path in made] == [0o700] * 3


@posix
def test_a_chosen_folder_with_other_things_in_it_keeps_its_mode(own_cache):
    for path in (own_cache, own_cache / "photos", own_cache / "summaries"):
        path.mkdir()
        path.chmod(0o755)
    assert mode(cached_folder(NAME, fill)) == mode(own_cache / "summaries") == 0o700
    assert mode(own_cache) == mode(own_cache / "photos") == 0o755
