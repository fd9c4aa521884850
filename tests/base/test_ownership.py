"""Nothing that Auricle did not write, or that was edited since, is ever destroyed."""

import os
import shutil
import stat

import pytest

from auricle.base import ownership
from auricle.base.files import atomic_file, staged_files, staging, write_text
from auricle.base.ownership import OccupiedError, Origin, State, publish, publishing, status


def put(folder, texts, origin=None, **settings):
    with staging(folder) as stage:
        for name, text in texts.items():
            write_text(stage / name, text)
        return publish(staged_files(stage, folder), origin, **settings)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize("name", ["a.txt", "é" * 125 + "a.txt"], ids=["short", "255 bytes"])
def test_our_own_file_is_replaced_even_in_a_copy_of_its_folder(tmp_path, name):
    assert put(tmp_path / "out", {name: "one"}) == []
    copy = shutil.copytree(tmp_path / "out", tmp_path / "copy", copy_function=shutil.copy)
    assert put(copy, {name: "two"}) == [copy / name]
    assert (copy / name).read_text() == "two"
    assert sorted(path.name for path in copy.iterdir()) == [".auricle", name]


def edit_unnoticeably(path):
    before = path.stat()
    path.write_text("One")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "state"),
    [
        (edit_unnoticeably, State.EDITED),
        (lambda path: write_text(path, "saved by a program"), State.EDITED),
        (lambda path: path.chmod(0o444), State.READ_ONLY),
        (lambda path: shutil.rmtree(path.parent / ".auricle"), State.FOREIGN),
        (lambda path: [x.write_text("[") for x in path.parent.glob(".auricle/*")], State.FOREIGN),
        (lambda path: path.symlink_to(path.rename(path.with_name("c"))), State.NOT_A_FILE),
        (lambda path: (path.unlink(), path.symlink_to("nowhere")), State.NOT_A_FILE),
        (lambda path: (path.unlink(), path.mkdir()), State.NOT_A_FILE),
    ],
)
def test_one_obstacle_keeps_the_whole_set_out(tmp_path, change, state):
    put(tmp_path, {"b": "one"})
    change(path := tmp_path / "b")
    before = path.lstat()
    assert status(path).state is state
    with pytest.raises(OccupiedError, match=state.value):
        ownership.check([path])
    with pytest.raises(OccupiedError, match=state.value):
        put(tmp_path, {"a": "two", "b": "two"})
    assert not ownership.remove(path)
    assert (path.lstat().st_ctime_ns, (tmp_path / "a").exists()) == (before.st_ctime_ns, False)


def test_a_file_that_has_the_new_bytes_is_no_obstacle(tmp_path):
    (tmp_path / "a").write_text("same")
    put(tmp_path, {"a": "same"})
    assert status(tmp_path / "a").state is State.OURS


def test_an_edit_during_the_work_is_kept(tmp_path):
    put(tmp_path, {"a": "one"})

    def work():
        with publishing(tmp_path) as stage:
            write_text(stage / "a", "two")
            (tmp_path / "a").write_text("mine")

    with pytest.raises(OccupiedError):
        work()
    assert (tmp_path / "a").read_text() == "mine"


def test_outputs_of_another_input_are_kept(tmp_path):
    for name in ("mon", "tue"):
        (tmp_path / name).write_text(name)
    put(out := tmp_path / "out", {"a": "one"}, Origin.of(tmp_path / "mon"))
    with pytest.raises(OccupiedError, match="another input"):
        put(out, {"a": "two"}, Origin.of(tmp_path / "tue"))
    moved = (tmp_path / "mon").rename(tmp_path / "moved")
    put(out, {"a": "three"}, Origin.of(moved))
    moved.write_text("trimmed")
    put(out, {"a": "four"}, Origin.of(moved, {"prompt": "secret"}))
    (record,) = out.glob(".auricle/*")
    assert not any(word in record.read_text() for word in ("moved", "secret", "four"))


def test_permissions_are_kept_and_never_exceeded_meanwhile(tmp_path):
    put(tmp_path, {"a": "one"})
    assert mode(tmp_path / "a") == 0o644
    (tmp_path / "a").chmod(0o640)
    put(tmp_path, {"a": "two", "b": "two"}, as_private_as=[tmp_path / "a"])
    assert (mode(tmp_path / "a"), mode(tmp_path / "b")) == (0o640, 0o640)
    with atomic_file(tmp_path / "a") as file, staging(tmp_path) as stage:
        assert (mode(tmp_path / file.name), mode(stage)) == (0o600, 0o700)
    assert mode(tmp_path / "a") == 0o640


@pytest.mark.parametrize("step", range(4))
def test_whenever_a_run_dies_its_files_are_still_ours(tmp_path, monkeypatch, step):
    """The steps are the two records, the file, and its record without the old content."""
    put(tmp_path, {"a": "one", "b": "one"})
    steps, rename = iter(range(-2, 99)), os.replace  # Staging takes two.

    def dying(*paths):
        rename(*paths)
        if next(steps) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", dying)
    with pytest.raises(KeyboardInterrupt):
        put(tmp_path, {"a": "two", "b": "two"})
    assert {status(tmp_path / name).state for name in "ab"} == {State.OURS}
