"""Changes that race with another program, which takes no lock."""

import errno
import os
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import anyio
import pytest

from packhost import PackhostError
from packhost.files import FileChanged, History, atomic, copying, read_text, release_lock, renames
from packhost.files.lock import LARGE_BYTES
from packhost.threads import run_in_thread
from tests.files.trees import do, plant, snapshot


@pytest.fixture(params=["exchange", "plain renames"])
def any_system(request, monkeypatch):
    if request.param == "plain renames":
        monkeypatch.setattr(renames, "_system_call", lambda: lambda *_: errno.ENOSYS)


@pytest.fixture
def many_disks(monkeypatch):
    """Every folder is a filesystem of its own."""

    def rename(source, destination):
        if source.parent != destination.parent:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        renames.rename_new(source, destination)

    monkeypatch.setattr(copying, "rename_new", rename)


def before_call(monkeypatch, owner, name, action, number=1):
    """Run `action` just before one call of a function."""
    original, calls = getattr(owner, name), count(1)

    def intercepted(*arguments, **options):
        if next(calls) == number:
            action()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, intercepted)


def save_by_rename(path, text):
    path.with_name("editor.swap").write_text(text)
    path.with_name("editor.swap").replace(path)


def save_in_place(path, text):
    path.write_text(text)


@pytest.mark.parametrize("save", [save_by_rename, save_in_place])
@pytest.mark.parametrize("read", [lambda path: read_text(path).data, lambda path: path.read_bytes()])
@pytest.mark.parametrize("revise", [bytes.upper, lambda data: data + b" and more"])
def test_a_save_after_the_read_is_kept(history, roots, root, save, read, revise):
    plant(root, {"a": "old"})
    with history.change("edit") as change:
        data = read(roots.resolve("a"))
        save(root / "a", "saved")
        change.move("a", "b")
        with pytest.raises(FileChanged, match="another program"):
            change.write("b", revise(data))
    assert (root / "b").read_text() == "saved"


@pytest.mark.parametrize("save", [save_by_rename, save_in_place])
def test_a_save_after_the_last_check_is_put_back(history, root, monkeypatch, any_system, save):
    plant(root, {"a": "old"})
    before_call(monkeypatch, atomic, "exchange", lambda: save(root / "a", "OLD"))
    with pytest.raises(FileChanged):
        do(history, ("write", "a", b"new"))
    assert [(file.name, file.read_text()) for file in root.iterdir()] == [("a", "OLD")]
    assert history.recent(9) == []


def test_a_second_save_while_the_first_is_put_back_is_kept_too(history, root, monkeypatch):
    plant(root, {"a": "old"})
    before_call(monkeypatch, atomic, "exchange", lambda: save_by_rename(root / "a", "first"))
    before_call(monkeypatch, atomic, "exchange", lambda: save_by_rename(root / "a", "second"), number=2)
    with pytest.raises(FileChanged, match="conflict-"):
        do(history, ("write", "a", b"new"))
    assert sorted(file.read_text() for file in root.iterdir()) == ["first", "second"]


@pytest.mark.parametrize("step", [("write", "b", b"new"), ("move", "a", "b"), ("copy", "a", "b")])
def test_a_file_that_takes_the_name_at_the_last_moment_is_kept(history, root, monkeypatch, any_system, step):
    plant(root, {"a": "old"})
    before_call(monkeypatch, renames, "_rename", lambda: plant(root, {"b": "theirs"}))
    with pytest.raises((FileChanged, FileExistsError)):
        do(history, step)
    assert {file.name: file.read_text() for file in root.iterdir()} == {"a": "old", "b": "theirs"}


@pytest.mark.parametrize(
    ("step", "later"),
    [
        (("write", "a", b"new"), "a"),
        (("write", "n/b", b"new"), "n/b"),
        (("copy", "d", "e"), "e/f"),
        (("delete", "a"), "a"),
    ],
)
def test_a_rollback_leaves_what_was_saved_since(history, root, step, later):
    def fail_after_a_save():
        with history.change("doomed") as change:
            getattr(change, step[0])(*step[1:])
            plant(root, {later: "saved"})
            change.delete("missing")

    plant(root, {"a": "old", "d/a": ""})
    with pytest.raises(PackhostError, match=r"does not exist.*could not be taken back"):
        fail_after_a_save()
    assert (root / later).read_text() == "saved"


def test_a_save_during_an_undo_is_kept(history, root, monkeypatch):
    plant(root, {"a": "old"})
    do(history, ("write", "a", b"new"))
    before_call(monkeypatch, os, "fsync", lambda: save_by_rename(root / "a", "saved"))
    with pytest.raises(FileChanged):
        history.undo()
    assert (root / "a").read_text() == "saved"


@pytest.mark.parametrize("step", [("append", "log", b"ours\n"), ("write", "log", b"one\nours\n")])
@pytest.mark.only_on("linux")
def test_a_log_that_is_held_open_loses_no_line(history, root, step):
    with (root / "log").open("ab", buffering=0) as log:
        log.write(b"one\n")
        do(history, step)
        log.write(b"two\n")
        for cutting_off in (history.undo, lambda: do(history, ("write", "log", b""))):
            with pytest.raises(PackhostError, match=rf"open for writing in .*process {os.getpid()}"):
                cutting_off()
        log.write(b"three\n")
    assert (root / "log").read_text() == "one\nours\ntwo\nthree\n"
    history.undo()
    assert (root / "log").read_text() == "one\ntwo\nthree\n"


@pytest.mark.parametrize(("mode", "remarks"), [("a", 0), ("w", 1)])
@pytest.mark.only_on("linux")
def test_an_append_tells_of_a_program_that_will_write_over_it(history, root, mode, remarks):
    with (root / "log").open(mode), history.change("append") as change:
        change.append("log", b"ours")
    assert len(change.remarks) == remarks


def test_an_append_is_undone_and_redone_in_place(history, root):
    plant(root, {"log": "one\n"})
    inode = (root / "log").stat().st_ino
    do(history, ("append", "log", b"two\n"))
    redo = history.undo().removesuffix(".").split()[-1]
    assert (root / "log").read_text() == "one\n"
    history.undo(redo)
    assert ((root / "log").read_text(), (root / "log").stat().st_ino) == ("one\ntwo\n", inode)


@pytest.mark.parametrize("step", [("move", "d", "to/d"), ("delete", "d")])
@pytest.mark.parametrize("moment", [(shutil, "copyfile", 2), (renames, "_rename", 1)])
def test_what_arrives_during_a_move_between_disks_goes_along(history, root, monkeypatch, many_disks, step, moment):
    def arrive():
        plant(root, {"d/late/file": "arrived"})
        save_by_rename(root / "d" / "c", "saved")

    plant(root, {"d/a": "old", "d/b": "old", "d/c": "old"})
    before_call(monkeypatch, *moment[:2], arrive, number=moment[2])
    do(history, step)
    assert not (root / "d").exists()
    history.undo()
    assert [(root / "d" / name).read_text() for name in ("late/file", "c", "a")] == ["arrived", "saved", "old"]


def test_what_changes_after_the_last_copy_stays(history, root, monkeypatch, many_disks):
    plant(root, {"d/a": "old", "d/b": "old"})
    before_call(monkeypatch, copying.Mirror, "remove_originals", lambda: plant(next(root.glob(".*")), {"b": "saved"}))
    with history.change("move") as change:
        change.move("d", "to/d")
    assert str(root / "d") in change.remarks[0]
    assert [(file.name, file.read_text()) for file in (root / "d").iterdir()] == [("b", "saved")]


@pytest.mark.only_on("linux")
def test_a_file_that_is_held_open_does_not_move_between_disks(history, root, many_disks):
    plant(root, {"d/log": ""})
    with (root / "d" / "log").open("a"), pytest.raises(PackhostError, match="open for writing"):
        do(history, ("move", "d", "to/d"))
    assert sorted(snapshot(root)) == ["d", "d/log"]


@pytest.mark.only_on("linux", "macos")
def test_a_delete_to_another_disk_keeps_owners_links_and_pipes(history, root, many_disks):
    def owners():
        return {path: (path.lstat().st_uid, path.lstat().st_gid) for path in root.rglob("*")}

    plant(root, {"d/e/f": "kept"})
    (root / "d" / "link").symlink_to("e")
    (root / "d" / "twin").hardlink_to(root / "d" / "e" / "f")
    os.mkfifo(root / "d" / "pipe")
    for path in root.rglob("*"):
        os.lchown(path, os.getuid() or 1234, os.getgid() if os.getuid() else 4321)
    (root / "d" / "e").chmod(0o555)
    before = snapshot(root), owners()
    do(history, ("delete", "d"))
    assert snapshot(root) == {}
    history.undo()
    assert (snapshot(root), owners()) == before
    assert (root / "d" / "twin").samefile(root / "d" / "e" / "f")


def test_a_copy_holds_up_no_other_host_and_keeps_its_draft(mount, roots, history, root, monkeypatch):
    def another_host():
        other = History(mount, roots)
        do(other, ("write", "meanwhile", b""))
        with pytest.raises(PackhostError, match="still being made"):
            other.undo(other.recent(9)[1].id)

    plant(root, {"d/a": "one", "d/b": "two"})
    with ThreadPoolExecutor() as pool:
        before_call(monkeypatch, shutil, "copyfile", lambda: pool.submit(another_host).result(), number=2)
        do(history, ("copy", "d", "e"))
    assert snapshot(root / "e") == snapshot(root / "d")
    assert (root / "meanwhile").exists()


def test_a_change_that_lets_go_of_the_lock_still_overwrites_nothing(mount, roots, history, root):
    plant(root, {"a": "old"})
    with history.change("edit") as change:
        read_text(roots.resolve("a"))
        release_lock()
        do(History(mount, roots), ("write", "a", b"theirs"))
        with pytest.raises(FileChanged):
            change.write("a", b"ours")
    assert (root / "a").read_text() == "theirs"


def test_a_small_change_does_not_wait_for_one_to_a_large_file(mount, roots, history, root):
    plant(root, {"large": "x" * (LARGE_BYTES + 1), "small": "old"})
    with history.change("edit") as change:
        change.take_turn("large")
        read_text(roots.resolve("large"))
        do(History(mount, roots), ("write", "small", b"new"))
        change.write("large", b"new")
    assert (root / "small").read_text() == (root / "large").read_text() == "new"


@pytest.mark.parametrize("size", [LARGE_BYTES - 1, LARGE_BYTES + 1])
def test_parallel_rewrites_all_land_whatever_the_size_and_without_take_turn(mount, roots, root, size):
    plant(root, {"a": "x" * size})

    def rewrite(_):
        with History(mount, roots).change("edit") as change:
            change.write("a", b"y" + read_text(roots.resolve("a")).data)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(rewrite, range(8)))
    assert (root / "a").read_text() == "y" * 8 + "x" * size


@pytest.mark.parametrize("same_host", [True, False])
def test_a_call_that_is_cancelled_while_it_waits_never_acts(mount, roots, history, root, same_host):
    started, ended = threading.Event(), threading.Event()

    def delete():
        try:
            started.set()
            do(history if same_host else History(mount, roots), ("delete", "a"))
        finally:
            ended.set()

    async def give_up():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(run_in_thread, delete)
            await run_in_thread(started.wait)
            tasks.cancel_scope.cancel()
        assert await run_in_thread(ended.wait, 20)

    plant(root, {"a": "kept"})
    with history.change("slow"):
        anyio.run(give_up)
    assert (root / "a").exists()


@pytest.mark.parametrize("seed", range(3))
def test_no_line_of_either_writer_is_lost(history, roots, root, seed):
    """Another program appends numbered lines, while edits, appends, rollbacks and undos race with it."""
    chance, names, stop = random.Random(seed), ["a", "b"], threading.Event()
    plant(root, dict.fromkeys(names, "start\n"))

    def other_program():
        own_chance, written = random.Random(seed), []
        while not stop.wait(own_chance.random() / 200):
            with (root / own_chance.choice(names)).open("a") as file:
                file.write(line := f"theirs {len(written)}\n")
            written.append(line)
        return written

    def step(name, line, kind):
        with history.change(kind) as change:
            if kind == "append":
                change.append(name, line.encode())
            else:
                data = read_text(roots.resolve(name)).data
                change.write(name, data + line.encode() if kind == "extend" else line.encode() + data)
            if kind == "fail":
                change.delete("missing")
        return change.id

    ours = {}
    with ThreadPoolExecutor() as pool:
        theirs = pool.submit(other_program)
        try:
            for number in range(120):
                kind = chance.choice(["append", "extend", "edit", "edit", "fail", "undo"])
                with suppress(PackhostError):
                    if kind != "undo":
                        line = f"{kind} {number}\n"
                        ours[step(chance.choice(names), line, kind)] = line
                    elif ours:
                        history.undo(last := [*ours][-1])
                        del ours[last]
        finally:
            stop.set()
    found = {line for file in root.iterdir() for line in file.read_text().splitlines(keepends=True)}
    assert len(ours) > 10
    assert theirs.result()
    assert {line for line in found if not line.startswith("fail")} == {"start\n", *ours.values(), *theirs.result()}


@pytest.mark.parametrize("seed", range(3))
def test_no_file_that_arrives_is_lost(history, root, many_disks, seed):
    """Another program drops files into a folder that is being moved between disks, deleted and brought back."""
    chance, stop = random.Random(seed), threading.Event()

    def other_program():
        arrived = set()
        while not stop.wait(0.003):
            with suppress(FileNotFoundError, FileExistsError):  # The folder went away at that moment.
                (root / "inbox").mkdir(exist_ok=True)
                (root / "inbox" / (name := str(len(arrived)))).write_text(name)
                arrived.add(name)
        return arrived

    deletes = []
    with ThreadPoolExecutor() as pool:
        theirs = pool.submit(other_program)
        try:
            for number in range(25):
                stop.wait(0.005)
                with suppress(PackhostError):
                    if chance.random() < 0.5:
                        do(history, ("move", "inbox", f"moved/{number}"))
                    else:
                        deletes.append(do(history, ("delete", "inbox")))
        finally:
            stop.set()
    assert deletes
    for id in deletes:
        with suppress(FileNotFoundError):
            (root / "inbox").rename(root / f"before {id}")
        history.undo(id)
    assert {file.read_text() for file in root.rglob("*") if file.is_file()} >= theirs.result()
