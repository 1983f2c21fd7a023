import os
import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from packhost.files import decode
from packhost_notes import listing, watcher
from packhost_notes.search.index import Index
from packhost_notes.search.words import fold
from packhost_notes.text import NoteText
from tests.support.wire import eventually


def finds(notes, word):
    return [line.partition(":")[0] for line in notes.call("search", query=word).splitlines()[1:]]


def progress_of(wire):
    wire.result("tools/call", name="notes_search", arguments={"query": "fox"}, _meta={"progressToken": 1})
    reports = [message["params"] for message in wire.messages if message.get("method") == "notifications/progress"]
    return [(report["progress"], report["total"]) for report in reports]


def index_file(packhost_home):
    [file] = packhost_home.glob("cache/notes/*.db")
    return file


def test_reading_and_indexing_write_nothing_into_the_vault(open_vault, vault):
    vault["a"] = "\ufeff---\r\nzip: 01234 # kept\r\n---\r\nfox [[b]] #tag\r\n"
    before = vault.files(), vault.path.stat().st_mtime_ns
    notes = open_vault()
    for tool in ("list", "tags", "links", "properties"):
        notes.call(tool)
    assert finds(notes, "fox") == ["a"]
    notes.close()
    assert (vault.files(), vault.path.stat().st_mtime_ns) == before


@pytest.fixture(params=["events", "sweeps"])
def only_by(request, monkeypatch):
    def refuse(_):
        raise OSError("inotify watch limit reached")

    if request.param == "events":
        monkeypatch.setattr(listing, "MIN_SWEEP_INTERVAL", 3600)
    else:
        monkeypatch.setattr(listing, "MIN_SWEEP_INTERVAL", 0)
        monkeypatch.setattr(watcher.Observer, "start", refuse)


@pytest.mark.only_on("linux", "macos")
def test_a_change_that_keeps_the_size_and_the_time_shows(open_vault, vault, only_by):
    notes = open_vault({"a": "fox"})
    assert finds(notes, "fox") == ["a"]
    before = (vault.path / "a.md").stat()
    vault["a"] = "owl"
    os.utime(vault.path / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    eventually(lambda: finds(notes, "owl") == ["a"])


@pytest.mark.windows
def test_changes_made_in_another_editor_show(open_vault, vault, tmp_path, only_by):
    notes = open_vault({"a": "fox"})
    assert finds(notes, "fox") == ["a"]
    vault["a"] = "an owl"
    eventually(lambda: finds(notes, "owl") == ["a"])
    assert finds(notes, "fox") == []
    vault["new/deep/b"] = "fox"
    eventually(lambda: finds(notes, "fox") == ["new/deep/b"])
    (vault.path / "new").rename(vault.path / "old")
    eventually(lambda: finds(notes, "fox") == ["old/deep/b"])
    (vault.path / "old").rename(tmp_path / "outside")
    eventually(lambda: finds(notes, "fox") == [])
    shutil.rmtree(vault.path)
    for word in ("bee", "ant"):
        vault["c"] = word
        eventually(lambda word=word: finds(notes, word) == ["c"])
    assert notes.call("list") == "c"


@pytest.mark.filterwarnings("ignore:Callback with id .* already exists:RuntimeWarning")
def test_a_folder_that_moves_into_a_new_one_is_still_watched(vault):
    vault["x/sub/a"] = ""
    with closing(listing.VaultFiles(vault.path, lambda _: False)) as files:
        files.now()
        place = "x"
        for parent in "pqr":  # It takes a move that comes before the new folder is watched.
            (vault.path / parent).mkdir()
            (vault.path / place).rename(vault.path / parent / "x")
            place = f"{parent}/x"
            eventually(lambda place=place: all(path.startswith(place) for path in files.now().files))
            vault[f"{place}/sub/{parent}"] = ""
            eventually(lambda path=f"{place}/sub/{parent}.md": path in files.now().files)


@pytest.mark.only_on("linux")
def test_a_vault_opens_however_deeply_its_folders_are_nested(open_vault, vault):
    folders = [vault.path / ("d/" * depth) for depth in range(1, 1101)]
    for folder in folders:
        folder.mkdir()
    try:
        notes = open_vault({"a": "a heron"})
        assert "heron" in notes.call("search", query="heron")
        assert "over 100 folders deep" in notes.refused("add", id="e/" * 200 + "b", content="")
    finally:
        for folder in reversed(folders):  # pytest's own clean-up would recurse too.
            folder.rmdir()


@pytest.mark.parametrize("folders", [1, listing.MAX_FOLDERS + 1])
def test_folders_that_come_and_go_or_become_symlinks_are_followed(vault, tmp_path, folders):
    names = [f"f{number}" for number in range(folders)]
    vault["f0 stays"] = ""
    with closing(listing.VaultFiles(vault.path, lambda _: False)) as files:
        files.news("reader")
        for name in names:
            vault[f"{name}/deep/a"] = ""
        files.mark_stale(names)
        notes = {f"{name}/deep/a.md" for name in names}
        assert files.news("reader")[1] == notes
        for name in names:
            (vault.path / name).rename(tmp_path / name)
            (vault.path / name).symlink_to(tmp_path / name)
        files.mark_stale([*names, "f0/deep", "f0/deep/a.md"])  # The reports of their making may come this late.
        snapshot, changed = files.news("reader")
    assert changed == notes
    assert snapshot.in_order == ["f0 stays.md"]
    assert snapshot.resolver.by_name == {"f0 stays": ["f0 stays.md"]}


def test_the_first_index_reports_progress_and_a_restart_indexes_only_what_changed(serve_vault, vault, era):
    for number in range(600):
        vault[str(number)] = "fox"
    notes = serve_vault(era)
    assert progress_of(notes) == [(0, 600), (250, 600), (500, 600)]
    notes.leave()
    for number in range(300):
        vault[str(number)] = "owl"
    (vault.path / "599.md").unlink()
    notes = serve_vault(era)
    assert progress_of(notes) == [(0, 301), (250, 301)]
    assert notes.call("notes_search", query="fox").startswith("Found 299 notes.")


def test_an_interrupted_index_carries_on_where_it_stopped(tmp_path):
    snapshot, read = listing.VaultSnapshot().changed({f"{number}.md": listing.Stamp(0, 0) for number in range(600)}), []

    def give_up(done, total):
        if done:
            raise TimeoutError

    with closing(
        Index(tmp_path / "index.db", lambda path, _: read.append(path) or NoteText(path, decode(b"")))
    ) as index:
        with pytest.raises(TimeoutError):
            index.update(lambda _: (snapshot, set()), give_up)
        index.update(lambda _: (snapshot, set()), lambda done, total: None)
    assert sorted(read) == sorted(snapshot.files)


def test_long_notes_are_held_in_memory_a_few_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr("packhost_notes.search.index.BATCH_LENGTH", 1000)
    snapshot = listing.VaultSnapshot().changed({f"{number}.md": listing.Stamp(0, 0) for number in range(7)})
    reports = []
    with closing(Index(tmp_path / "index.db", lambda path, _: NoteText(path, decode(b"fox " * 100)))) as index:
        index.update(lambda _: (snapshot, set()), lambda done, total: reports.append(done))
        assert index.select("SELECT count(*) FROM search('fox')") == [(7,)]
    assert reports == [3, 6]


def test_a_note_that_becomes_a_link_out_after_it_was_listed_is_not_indexed(open_vault, vault, tmp_path, monkeypatch):
    (tmp_path / "outside.md").write_text("fox")
    notes, news = open_vault({"a": "hen"}), listing.VaultFiles.news

    def swap_afterwards(*arguments):
        found = news(*arguments)
        (vault.path / "a.md").unlink()
        (vault.path / "a.md").symlink_to(tmp_path / "outside.md")
        return found

    monkeypatch.setattr(listing.VaultFiles, "news", swap_afterwards)
    assert notes.call("search", query="fox").startswith("No note matches.")


def test_a_long_text_is_folded_to_the_same_words_and_lines_as_its_parts():
    chance = random.Random(1)
    parts = ["Plain", "Cafe\u0301", "ΟΔΟΣ", "部署", "か\u3099", "\u1112\u1161\u11ab", "ﬁn™", "🙂", "\n", "\r\n"]
    words = chance.choices(parts, weights=[9] * 8 + [1, 1], k=60_000)
    whole, apart = fold(" ".join(words)), " ".join(map(fold, words))
    assert [line.split() for line in whole.split("\n")] == [line.split() for line in apart.split("\n")]


def drop_a_table(file):
    with closing(sqlite3.connect(file)) as db:
        db.execute("DROP TABLE search_data")


@pytest.mark.parametrize(
    "damage",
    [
        os.remove,
        drop_a_table,
        lambda file: file.write_bytes(b"not a database" * 999),
        lambda file: os.truncate(file, 10_000),
        lambda file: file.write_bytes(file.read_bytes()[:16384].ljust(file.stat().st_size, b"\xff")),
    ],
)
def test_a_missing_or_damaged_index_is_made_again(open_vault, packhost_home, damage):
    notes = open_vault({"a": "fox"})
    assert finds(notes, "fox") == ["a"]
    notes.close()
    damage(index_file(packhost_home))
    assert finds(open_vault(), "fox") == ["a"]


def test_two_hosts_share_a_vault(serve_vault, vault):
    for number in range(600):
        vault[str(number)] = "owl"
    vault["log"] = "start\n"
    hosts = [serve_vault() for _ in range(2)]

    def work(number):
        host = hosts[number]
        assert host.call("notes_search", query="owl").startswith("Found 600 notes.")
        for turn in range(10):
            host.call("notes_add", id=f"{number}-{turn}", content="fox")
            host.call("notes_edit", id="log", append=f"{number}-{turn}\n")
            assert f"{number}-{turn}:" in host.call("notes_search", query="fox", limit=50)
        eventually(lambda: host.call("notes_search", query="fox").startswith("Found 20 notes."))

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, range(2)))
    assert len(vault["log"].splitlines()) == 21
    assert not any("made again" in host.stderr() for host in hosts)


@pytest.mark.only_on("linux", "macos")
def test_only_visible_regular_notes_are_indexed(open_vault, vault):
    for name in ("a.md", "B.MD", ".trash/c.md", ".d.md", "e.txt", "folder.md/f.md", os.fsdecode(b"\xff.md")):
        vault.put(name, "fox")
    os.mkfifo(vault.path / "pipe.md")
    (vault.path / "loop").symlink_to(vault.path)
    notes = open_vault()
    assert sorted(finds(notes, "fox")) == notes.call("list").splitlines() == ["B", "a", "folder.md/f"]
    assert "no note" in notes.refused("read", id="pipe")
