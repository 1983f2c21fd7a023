import errno
import os
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from packhost import NotFound, PackhostError
from packhost.files import History, Roots, journal
from tests.files.trees import plant, snapshot

PATHS = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/f", "link", "new/deep/x", "汉 字"])
STEPS = st.one_of(
    st.tuples(st.just("write"), PATHS, st.binary(max_size=3)),
    st.tuples(st.sampled_from(["move", "copy"]), PATHS, PATHS),
    st.tuples(st.sampled_from(["delete", "mkdir"]), PATHS),
)


def do(history, *steps, **options):
    with history.change(steps[0][0], **options) as change:
        for name, *arguments in steps:
            getattr(change, name)(*arguments)
    return change.id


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
    assert [record.id for record in History(mount, roots).recent(9)] == ids[::-1][:kept]
    assert len(list((mount.state_folder / "history" / "trash").iterdir())) == kept
    with pytest.raises(NotFound):
        history.undo(ids[0])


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


def test_a_delete_is_undone_from_another_disk(history, root, monkeypatch):
    def rename(source, destination, on_one_disk=os.rename):
        if Path(source).is_relative_to(root) != Path(destination).is_relative_to(root):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        on_one_disk(source, destination)

    plant(root, {"d/e/f": "kept"})
    (root / "d" / "link").symlink_to("e")
    before = snapshot(root)
    monkeypatch.setattr(os, "rename", rename)
    do(history, ("delete", "d"))
    assert snapshot(root) == {}
    history.undo()
    assert snapshot(root) == before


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
