import os
import re
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from packhost.files.lock import LARGE_BYTES
from packhost.folders import state_folder
from packhost_filesystem.diffs import unified_diff
from tests.files.trees import snapshot
from tests.support.documents import zip_of


def edit(old, new, **options):
    return {"path": "a", "edits": [{"old": old, "new": new, **options}]}


def id_in(reply):
    return re.search(r"Undo id: (\w+)", reply)[1]


@pytest.mark.parametrize("new", ["p=$$ $&", r"p=\1 \g<0>"])
def test_new_text_is_written_literally(fs, root, plant, new):
    plant({"a": "p=1"})
    fs.call("edit", **edit("p=1", new))
    assert (root / "a").read_text() == new


@pytest.mark.parametrize("mode", [0o755, 0o600])
@pytest.mark.only_on("linux", "macos")
def test_a_file_keeps_its_mode(fs, root, plant, mode):
    plant({"a": "one"})
    (root / "a").chmod(mode)
    fs.call("edit", **edit("one", "two"))
    fs.call("write", path="a", content="three")
    assert (root / "a").stat().st_mode & 0o777 == mode


@pytest.mark.parametrize(
    ("codec", "word"),
    [("utf-8-sig", "é汉"), ("utf-16", "é汉"), ("gbk", "你好"), ("shift_jis", "日本語"), ("latin-1", "café")],
)
def test_a_file_keeps_its_encoding_and_line_ends(fs, root, plant, codec, word):
    plant({"a": f"{word}\r\nx=1\r\n".encode(codec)})
    fs.call("edit", **edit(f"{word}\nx=1", f"{word}\n{word}\nx=2"))
    fs.call("write", path="a", content="end\n", append=True)
    assert (root / "a").read_bytes() == f"{word}\r\n{word}\r\nx=2\r\nend\r\n".encode(codec)


def test_a_write_keeps_the_encoding_unless_it_names_another(fs, root, plant):
    plant({"a": "old".encode("utf-16")})
    fs.call("write", path="a", content="né")
    assert (root / "a").read_bytes() == "né".encode("utf-16")
    assert "cannot hold" in fs.refused("write", path="a", content="汉", encoding="windows-1252")
    fs.call("write", path="a", content="汉", encoding="utf-8")
    assert (root / "a").read_bytes() == "汉".encode()


def test_a_guess_is_confirmed_by_stating_the_encoding(fs, root, plant):
    plant({"a": "й x".encode("cp1251")})
    assert "with it as encoding" in fs.refused("edit", **edit("x", "я"))
    fs.call("edit", **edit("x", "я"), encoding="cp1251")
    assert (root / "a").read_bytes() == "й я".encode("cp1251")


def test_a_failed_edit_changes_nothing_and_shows_the_candidates(fs, root, plant):
    content = "def area(r):\n    return PI * r * r\n\nx = 1\ny = 1\n"
    plant({"a": content})
    edits = [{"old": "x = 1", "new": "x = 2"}, {"old": "def area(r):\n  return PI*r*r", "new": ""}]
    missing = fs.refused("edit", path="a", edits=edits)
    assert missing.startswith("Edit 2: old was not found")
    assert "at line 1:\ndef area(r):\n    return PI * r * r" in missing
    assert fs.refused("edit", **edit("= 1", "= 2")).endswith("line 4: x = 1\nline 5: y = 1")
    assert "empty" in fs.refused("edit", **edit("", "x"))
    assert "Unknown argument" in fs.refused("edit", **edit("x", "z", every=True))
    assert "+y = 2" in fs.call("edit", **edit("= 1", "= 2", all=True), dry_run=True)
    assert (root / "a").read_text() == content
    assert fs.call("history") == "No changes yet."


def test_a_big_edit_has_a_bounded_reply(fs, root, plant):
    plant({"a": "x\n" * 100_000 + "".join(f"{number}{'x' * (number % 9 == 0)}\n" for number in range(100_000))})
    assert len(fs.call("edit", **edit("x", "y\nz", all=True))) < 32_000
    assert "x" not in (root / "a").read_text()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(st.lists(st.tuples(st.sampled_from(["a\n", "b\n", "c\n" * 7, "d"]), st.sampled_from("==-+")), max_size=20))
def test_git_can_apply_the_diff(tmp_path, pieces):
    before, after = ("".join(text for text, side in pieces if side != other) for other in "+-")
    (tmp_path / "a").write_bytes(before.encode())
    if lines := list(unified_diff(before, after)):
        patch = "\n".join(["--- a/a", "+++ b/a", *lines, ""])
        subprocess.run(["git", "apply"], input=patch.encode(), cwd=tmp_path, check=True)
    assert (tmp_path / "a").read_text() == after


def test_the_diff_shows_a_change_far_along_a_line(fs, plant):
    plant({"a": "first\n" + "é " * 400 + "x=1\nlast\n", "b": "word " * 200_000 + "x=1" + " word" * 200_000})
    lines = fs.call("edit", **edit("x=1", "x=2")).splitlines()[1:]
    assert lines == ["@@ -1,3 +1,3 @@", " first", f"-…{'é ' * 24}x=1", f"+…{'é ' * 24}x=2", " last"]
    _, header, removed, added, note = fs.call("edit", **edit("x=1", "x=2") | {"path": "b"}).splitlines()
    assert (header, "word x=1 word" in removed, "word x=2 word" in added) == ("@@ -1,1 +1,1 @@", True, True)
    assert "The diff stops here" in note


def test_the_diff_numbers_the_lines_of_a_large_file(fs, plant):
    plant({"a": "".join(f"line {number}\r\n" for number in range(1, 200_001))})
    edits = [{"old": f"line {number}\n", "new": "one\ntwo\n"} for number in (70_000, 190_000)]
    headers = re.findall("@@.*@@", fs.call("edit", path="a", edits=edits))
    assert headers == ["@@ -69997,7 +69997,8 @@", "@@ -189997,7 +189998,8 @@"]


def test_ascii_is_appended_to_a_log_of_any_size(fs, root, plant, monkeypatch):
    monkeypatch.setattr("packhost.files.text.MAX_TEXT_BYTES", 10)
    plant({"a": "one\r\n" * 9})
    fs.call("write", path="a", content="two\n", append=True)
    assert (root / "a").read_bytes().endswith(b"one\r\ntwo\r\n")


def test_an_addition_takes_the_line_end_of_a_very_long_first_line(fs, root, plant):
    plant({"a": "x" * 1_100_000 + "\r\n"})
    fs.call("write", path="a", content="two\n", append=True)
    assert (root / "a").read_bytes().endswith(b"x\r\ntwo\r\n")


def test_a_path_that_is_too_deep_is_refused_by_every_tool(fs, root, plant):
    deep = "d/" * (1500 if os.name != "nt" else 110) + "a"
    plant({"a": "one", "a.zip": zip_of({deep: "one"})})
    before = snapshot(root)
    for tool, arguments in [
        ("write", {"path": deep, "content": ""}),
        *((tool, {"path": deep}) for tool in ("mkdir", "delete", "list", "find", "read", "info", "count")),
        *((tool, {"source": "a", "destination": deep}) for tool in ("move", "copy")),
        ("extract", {"path": "a.zip"}),
    ]:
        assert "over 100 folders deep" in fs.refused(tool, **arguments)
    assert snapshot(root) == before


@pytest.mark.only_on("linux", "macos")
def test_a_tree_that_is_too_deep_is_searched_but_not_changed(fs, root, plant):
    plant({"d/" * 120 + "a": "one"})
    assert fs.call("find", pattern="a") == "d/" * 120 + "a"
    for tool in ("move", "copy"):
        assert "over 100 folders deep" in fs.refused(tool, source="d", destination="e")
    assert "over 100 folders deep" in fs.refused("delete", path="d", recursive=True)
    assert os.listdir(root) == ["d"]  # noqa: PTH208


@pytest.mark.parametrize(("count", "padding"), [(60, 0), (8, LARGE_BYTES)])
def test_parallel_edits_all_land_from_two_hosts(serve, toml, root, plant, count, padding):
    plant({"a": " " * padding + "".join(f"<{number}>\n" for number in range(count))})
    hosts = [serve(toml), serve(toml)]
    for host in hosts:
        host.call("fs_read", path="a")
    calls = [(hosts[number % 2], edit(f"<{number}>", f"[{number}]")) for number in range(count)]
    for host, id in [(host, host.begin("fs_edit", **arguments)) for host, arguments in calls]:
        assert not host.reply(id)["result"].get("isError")
    assert (root / "a").read_text() == " " * padding + "".join(f"[{number}]\n" for number in range(count))


def test_folders_are_made_copied_moved_and_deleted_and_nothing_is_overwritten(fs, root, plant):
    plant({"d/a": "one", "b": "two"})
    before = snapshot(root)
    for tool in ("move", "copy"):
        assert "already exists" in fs.refused(tool, source="b", destination="d/a")
        assert "inside itself" in fs.refused(tool, source="d", destination="d/e/f")
    assert "recursive=true" in fs.refused("delete", path="d")
    assert "is a file" in fs.refused("mkdir", path="b/c")
    assert "names a folder" in fs.refused("write", path="new/", content="")
    fs.call("mkdir", path="x/y")
    fs.call("copy", source="d", destination="x/y/")
    fs.call("move", source="x/y", destination="z")
    fs.call("delete", path="d", recursive=True)
    assert sorted(snapshot(root)) == ["b", "x", "z", "z/d", "z/d/a"]
    for _ in range(4):
        fs.call("undo")
    assert snapshot(root) == before


@pytest.mark.only_on("linux", "macos")
def test_a_pipe_that_stops_a_copy_is_named(fs, root, plant):
    plant({"d/a": ""})
    os.mkfifo(root / "d" / "queue")
    assert "queue is a pipe" in fs.refused("copy", source="d", destination="e")


def test_undo_never_takes_another_clients_change(fs, root):
    other = fs.another_caller()
    fs.call("write", path="mine", content="")
    assert "no change to undo" in other.refused("undo")
    other.call("write", path="theirs", content="")
    assert re.fullmatch(r".* write theirs\n.* write mine \(yours\)", fs.call("history"))
    fs.call("undo")
    assert list(snapshot(root)) == ["theirs"]


def test_a_change_is_undone_after_a_restart(packhost, toml, root, plant):
    plant({"d/a": "kept"})
    id = id_in(packhost("call", "fs_delete", "path=d", "recursive=true", toml=toml).stdout)
    assert packhost("call", "fs_undo", f"id={id}", toml=toml).returncode == 0
    assert (root / "d" / "a").read_text() == "kept"


def test_a_huge_file_is_deleted_only_if_that_may_be_permanent(fs, root, plant):
    plant({"a": "text"})
    os.truncate(root / "a", 1 << 30)
    assert "permanent=true" in fs.refused("delete", path="a")
    assert "over 64 MB" in fs.refused("edit", **edit("text", "x"))
    assert "cannot be undone" in fs.call("delete", path="a", permanent=True)
    assert snapshot(root) == {}


def test_a_folder_is_counted_previewed_organized_and_put_back(fs, root, plant):
    names = [
        "a.PDF",
        "b.png",
        "c.tar.gz",
        "d.py",
        "song.mp3",
        "archives/c.tar.gz",
        "big.iso.part",
        "mcp.toml",
        ".hidden",
    ]
    plant({name: name for name in [*names, "server.key"]})
    before = snapshot(root)
    assert fs.call("count").startswith("documents: 1 file, 5 B\nimages: 1 file, 5 B\narchives: 1 file, 8 B\ncode: 2")
    assert "total: 9 files" in fs.call("count", recursive=True)
    assert "c.tar.gz -> archives/c (2).tar.gz" in fs.call("organize", path=".")
    assert snapshot(root) == before
    id = id_in(fs.call("organize", path=".", dry_run=False))
    assert {name: held.decode() for name, (_, held) in snapshot(root).items() if held} == {
        **{name: name for name in [*names[5:], "server.key"]},
        "documents/a.PDF": "a.PDF",
        "images/b.png": "b.png",
        "archives/c (2).tar.gz": "c.tar.gz",
        "code/d.py": "d.py",
        "others/song.mp3": "song.mp3",
    }
    fs.call("undo", id=id)
    assert snapshot(root) == before


def test_organize_works_round_a_file_with_a_folders_name(fs, root, plant):
    plant({"others": "", "images": "", "a.png": "", "b.txt": ""})
    assert "a.png stays" in fs.call("organize", path=".", dry_run=False)
    assert sorted(snapshot(root)) == ["a.png", "documents", "documents/b.txt", "images", "others"]


def test_an_append_leaves_a_log_to_the_program_that_holds_it(fs, root):
    with (root / "log").open("ab", buffering=0) as log:
        fs.call("write", path="log", content="ours\n", append=True)
        log.write(b"theirs\n")
    assert (root / "log").read_text() == "ours\ntheirs\n"


def test_doctor_tells_of_a_damaged_history_which_blocks_no_write(packhost, toml, root):
    packhost("call", "fs_write", "path=a", "content=one", toml=toml)
    [file] = state_folder().rglob("history.db")
    for part in file.parent.glob("history.db*"):
        part.write_bytes(b"damaged" * 999)
    assert "is damaged" in packhost("doctor", toml=toml).stdout
    packhost("call", "fs_write", "path=a", "content=two", toml=toml)
    assert (root / "a").read_text() == "two"
    assert "set aside in" in packhost("doctor", toml=toml).stdout
