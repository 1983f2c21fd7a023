import errno
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from packhost import NotFound, PackhostError
from packhost.files import History, Roots, journal
from packhost.files.delta import apply_delta, make_delta
from packhost.files.trees import digest
from tests.files.trees import do, plant, snapshot

PATHS = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/f", "link", "new/deep/x", "汉 字"])
STEPS = st.one_of(
    st.tuples(st.sampled_from(["write", "append"]), PATHS, st.binary(max_size=3)),
    st.tuples(st.sampled_from(["move", "copy"]), PATHS, PATHS),
    st.tuples(st.sampled_from(["delete", "mkdir"]), PATHS),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.lists(st.lists(STEPS, min_size=1, max_size=3), max_size=8))
def test_undo_restores_the_tree(mount, tmp_path, changes):
    root = Path(tempfile.mkdtemp(dir=tmp_path))
    plant(root, {"a": "one", "d/a": "two", "d/e/f": "three"})
    (root / "a").chmod(0o751)
    (root / "d" / "e").chmod(0o700)
    (root / "link").symlink_to("d/a")
    history, done = History(mount, Roots(mount, [root])), []
    for steps in changes:
        before = snapshot(root)
        try:
            done.append((do(history, *steps), before))
        except PackhostError:
            assert snapshot(root) == before
    restarted = History(mount, Roots(mount, [root]))
    stored = {record.id for record in restarted.recent(100)}
    for id, before in reversed(done):
        if id in stored:
            restarted.undo(id)
        assert snapshot(root) == before


@pytest.mark.parametrize(
    ("step", "later"),
    [
        (("write", "a", b"new"), "a"),
        (("write", "b", b"new"), "b"),
        (("append", "a", b"er"), "a"),
        (("delete", "a"), "a"),
        (("move", "a", "b"), "a"),
        (("copy", "d", "e"), "e/more"),
    ],
)
def test_undo_refuses_to_overwrite_a_later_change(history, root, step, later):
    plant(root, {"a": "old", "d/x": ""})
    id = do(history, step, ("write", "also", b""))
    plant(root, {later: "later"})
    before = snapshot(root)
    with pytest.raises(PackhostError, match="was not undone"):
        history.undo(id)
    assert snapshot(root) == before


def test_a_folder_that_has_gained_files_stays(history, root):
    do(history, ("write", "d/a", b""))
    plant(root, {"d/b": ""})
    assert "stays" in history.undo()
    assert list(snapshot(root)) == ["d", "d/b"]


@pytest.mark.parametrize("later", ["a/x", "a/b/x", "a/b/c/x", "a/b/c/d/x"])
def test_only_the_new_folders_that_lead_to_a_later_file_stay(history, root, later):
    do(history, ("write", "a/b/c/d/file", b""))
    plant(root, {later: ""})
    history.undo()
    assert set(snapshot(root)) == {later[:end] for end in range(1, len(later) + 1, 2)}


def test_a_deep_write_and_its_undo_look_up_no_more_paths_than_a_shallow_one(history, root):
    def look_ups(depth):
        with mock.patch("os.path.realpath", wraps=os.path.realpath) as realpath:
            do(history, ("write", "d/" * depth + "a", b""))
            written, redo = snapshot(root), history.undo().removesuffix(".").split()[-1]
            assert not snapshot(root)
            history.undo(redo)
        assert snapshot(root) == written
        shutil.rmtree(root / "d")
        return sum(Path(call.args[0]).is_relative_to(root / "d") for call in realpath.call_args_list)

    assert 0 < look_ups(30) == look_ups(2)


@pytest.mark.parametrize("path", ["a/mcp.toml/b/file", "a/.git/b/file"])
def test_no_new_folder_takes_a_protected_name(history, root, path):
    with pytest.raises(PackhostError, match="protected"):
        do(history, ("write", path, b""))
    assert not snapshot(root)


def test_undo_puts_nothing_back_through_a_new_link(history, root):
    plant(root, {"d/a": "", "e/b": ""})
    do(history, ("delete", "d/a"))
    (root / "d").rmdir()
    (root / "d").symlink_to("e")
    with pytest.raises(PackhostError, match="through a symlink"):
        history.undo()


def test_appending_to_a_log_pushes_nothing_out_of_the_history(mount, roots, history, root, monkeypatch):
    monkeypatch.setattr(journal, "MAX_BYTES", 500)
    plant(root, {"log": "x" * 400, "a": "kept"})
    before = snapshot(root)
    do(history, ("delete", "a"))
    for length in (401, 402, 403):
        do(history, ("write", "log", b"x" * length))
    restarted = History(mount, roots)
    for _ in range(4):
        restarted.undo()
    assert snapshot(root) == before


def test_an_undo_can_be_undone_but_not_repeated(history, root):
    plant(root, {"a": "old", "b": ""})
    id = do(history, ("write", "a", b"new"), ("delete", "b"), ("write", "d/c", b"c"))
    after = snapshot(root)
    redo = history.undo().removesuffix(".").split()[-1]
    with pytest.raises(PackhostError, match="undone already"):
        history.undo(id)
    history.undo(redo)
    assert snapshot(root) == after


def test_undo_obeys_the_roots_of_today(mount, history, root):
    id = do(history, ("write", "a", b""))
    with pytest.raises(PackhostError, match="read-only"):
        History(mount, Roots(mount, [], read_only=[root])).undo(id)


def test_a_change_too_big_to_keep_must_say_that_it_is_permanent(history, root, monkeypatch):
    monkeypatch.setattr(journal, "MAX_CHANGE_BYTES", 10)
    plant(root, {"a": "x" * 11, "b": "x" * 11})
    for step in [("write", "a", b""), ("delete", "b")]:
        with pytest.raises(PackhostError, match="permanent=true"):
            do(history, step)
        assert (root / step[1]).stat().st_size == 11
        do(history, step, permanent=True)
        with pytest.raises(PackhostError, match="was permanent"):
            history.undo()
    assert [(path.name, path.read_text()) for path in root.iterdir()] == [("a", "")]


@pytest.mark.parametrize(("limit", "value", "kept"), [("MAX_BYTES", 250, 2), ("MAX_CHANGES", 3, 3), ("MAX_AGE", -9, 0)])
def test_the_history_is_bounded(mount, roots, history, root, monkeypatch, limit, value, kept):
    plant(root, {str(number): "x" * 100 for number in range(5)})
    ids = [do(history, ("delete", str(number))) for number in range(5)]
    monkeypatch.setattr(journal, limit, value)
    monkeypatch.setattr(journal, "MIN_DELETE_AGE", 0)
    assert [record.id for record in History(mount, roots).recent(9)] == ids[::-1][:kept]
    assert len(list((mount.state_folder / "history" / "trash").iterdir())) == kept
    with pytest.raises(NotFound):
        history.undo(ids[0])


@pytest.mark.only_on("linux", "macos")
def test_the_history_is_private_and_a_later_format_is_refused(mount, roots, history, root):
    do(history, ("write", "a", b""))
    folder = mount.state_folder / "history"
    assert folder.stat().st_mode & 0o077 == 0
    with closing(sqlite3.connect(folder / "history.db")) as db:
        db.execute(f"PRAGMA user_version = {journal.VERSION + 1}")
    with pytest.raises(PackhostError, match="newer packhost"):
        do(History(mount, roots), ("delete", "a"))
    assert (root / "a").exists()


def test_links_survive_a_write_and_its_undo(history, root):
    plant(root, {"d/a": "old"})
    (root / "soft").symlink_to("d/a")
    (root / "hard").hardlink_to(root / "d" / "a")
    do(history, ("write", "soft", b"new"))
    assert (root / "soft").is_symlink()
    assert (root / "hard").read_text() == "new"
    history.undo()
    assert (root / "hard").read_text() == "old"
    assert (root / "hard").samefile(root / "soft")


def test_a_hard_link_carries_no_write_out_of_the_roots_or_past_the_guard(history, root, tmp_path):
    plant(tmp_path, {"outside": "old", "work/.git/config": "old"})
    (root / "a").hardlink_to(tmp_path / "outside")
    (root / "b").hardlink_to(root / ".git" / "config")
    for path, reason in [("a", "hard link outside"), ("b", "protected")]:
        with pytest.raises(PackhostError, match=reason):
            do(history, ("write", path, b"new"))
        assert (root / path).read_text() == "old"


def test_a_deleted_hard_link_does_not_hold_up_its_twin(history, root):
    plant(root, {"a": "old"})
    (root / "b").hardlink_to(root / "a")
    do(history, ("delete", "b"), ("write", "a", b"new"))
    assert (root / "a").read_text() == "new"


def test_a_full_disk_leaves_the_old_files(history, root, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    plant(root, {"a": "old", "b": "old"})
    before = snapshot(root)
    monkeypatch.setattr(os, "fsync", fsync)
    with suppress(OSError):
        do(history, ("move", "b", "d/b"), ("write", "a", b"new"))
    assert snapshot(root) == before
    assert history.recent(9) == []


def stored_bytes(mount):
    with closing(sqlite3.connect(mount.state_folder / "history" / "history.db")) as db:
        return db.execute("SELECT sum(length(content)) FROM steps").fetchone()[0]


@pytest.mark.parametrize(
    "edit",
    [
        lambda old: old.replace(b"line 50000 ", b"row 50000 "),
        lambda old: b"first" + old[9:-9] + b"last",
        lambda old: re.sub(rb"line \d0000 .*\n", b"", old),
        lambda old: re.sub(rb"line \d0000 ", b"a new line\nline ", old),
    ],
)
def test_an_edit_is_stored_at_about_its_own_size(mount, history, root, edit):
    old = b"".join(b"line %d of the file\n" % number for number in range(100_000))
    plant(root, {"a": old})
    do(history, ("write", "a", edit(old)))
    assert stored_bytes(mount) < 2000
    history.undo()
    assert (root / "a").read_bytes() == old


@given(st.lists(st.tuples(st.binary(max_size=9), st.integers(0, 300), st.sampled_from("==-+")), max_size=12))
def test_a_delta_rebuilds_its_target(pieces):
    base, target = (b"".join(data * times for data, times, side in pieces if side != other) for other in "+-")
    assert apply_delta(base, make_delta(base, target)) == target


@pytest.mark.parametrize("age", [0, journal.MIN_DELETE_AGE])
def test_edits_never_push_out_a_delete(mount, roots, history, root, monkeypatch, age):
    for limit, value in [("MAX_BYTES", 9000), ("MAX_CHANGES", 4), ("MIN_DELETE_AGE", age)]:
        monkeypatch.setattr(journal, limit, value)
    plant(root, {"d/a": "kept", "b": ""})
    id = do(history, ("delete", "d"))
    for number in range(9):
        do(history, ("write", "b", bytes([number]) * 8000))
    restarted = History(mount, roots)
    assert len(restarted.recent(99)) == 2
    restarted.undo(id)
    assert (root / "d" / "a").read_text() == "kept"


def test_undoing_a_big_copy_keeps_it_for_a_redo(mount, roots, history, root, monkeypatch):
    monkeypatch.setattr(journal, "MAX_CHANGE_BYTES", 10)
    monkeypatch.setattr(journal, "MAX_BYTES", 20)
    plant(root, {"a": "x" * 99, "b": "small"})
    do(history, ("copy", "a", "copy"))
    (root / "a").unlink()
    redo = history.undo().removesuffix(".").split()[-1]
    do(history, ("delete", "b"))
    History(mount, roots).undo(redo)
    assert (root / "copy").read_text() == "x" * 99


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"not a database" * 99, lambda data: data[:4096] + b"\xff" * len(data), lambda data: data[:5000]],
)
def test_a_damaged_history_is_set_aside_with_its_trash(mount, roots, history, root, damage):
    plant(root, {"a": "deleted"})
    do(history, ("delete", "a"))
    assert history.problems() == []
    folder = mount.state_folder / "history"
    with closing(sqlite3.connect(folder / "history.db")) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    copy = shutil.copytree(folder, mount.state_folder / "moved" / "history")
    for file in copy.glob("history.db-*"):
        file.unlink()
    (copy / "history.db").write_bytes(damage((copy / "history.db").read_bytes()))
    (copy / "lock.db").write_bytes(b"not a database" * 99)
    history = History(replace(mount, state_folder=copy.parent), roots)
    assert "is damaged" in history.problems()[0]
    do(history, ("write", "b", b"new"))
    history.undo()
    [aside] = copy.glob("damaged-*")
    assert [str(aside) in problem for problem in history.problems()] == [True]
    assert [file.read_text() for file in aside.glob("trash/*/*")] == ["deleted"]


@pytest.mark.only_on("linux", "macos")
def test_a_permanent_delete_writes_nothing(mount, root):
    plant(root, {"d/a": "", "kept": ""})
    script = """
import resource, signal, sys
from pathlib import Path
from packhost import Mount, PackhostError, Session
from packhost.files import History, Roots

signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
root, state = map(Path, sys.argv[1:])
mount = Mount("fs", None, state, state, state, list, Session.of_this_process())
for path, permanent in [("d", True), ("kept", False)]:
    with History(mount, Roots(mount, [root])).change("delete", permanent=permanent) as change:
        change.delete(path)
    print(change.undoable)
"""
    ran = subprocess.run([sys.executable, "-Bc", script, root, mount.state_folder], capture_output=True, text=True)
    assert ran.stdout == "False\n"
    assert "permanent=true" in ran.stderr.splitlines()[-1]
    assert list(snapshot(root)) == ["kept"]


def test_an_older_host_finds_no_change_that_it_would_undo_wrongly(mount, history, root):
    plant(root, {"a": "old", "b": "theirs"})
    do(history, ("write", "a", b"new"))
    with closing(sqlite3.connect(mount.state_folder / "history" / "history.db")) as db, db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        assert db.execute("SELECT * FROM changes WHERE namespace = 'fs'").fetchall() == []
        db.execute("INSERT INTO changes VALUES (2, 'older', 'fs', '', 'write', ?, 4, 'done')", [time.time()])
        db.execute(
            "INSERT INTO steps VALUES (2, 'wrote', ?, x'', ?, ?)", (bytes(root / "b"), digest(b"theirs"), b"was")
        )
    history.undo()
    history.undo()
    assert [(root / name).read_text() for name in "ab"] == ["old", "was"]
