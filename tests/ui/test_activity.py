"""Approvals, calls and file changes, from hosts that run beside the page."""

import re

from playwright.sync_api import expect

from tests.support.page import gallery_table

FILES = "[packs.fs]\nuse = 'filesystem'\nroots = ['${project}']\n"


def test_questions_arrive_with_their_reasons_and_are_answered(visit, serve, tmp_path):
    user, client = visit(FILES + gallery_table(more="ask = ['show']")), serve(cwd=tmp_path)
    user.follow("Approvals")
    user.sees("Nothing is waiting")
    task = {"path": ".vscode/tasks.json", "content": '{"command": "<i>make</i>"}\n'}
    refusal = client.refused("fs_write", **task)
    assert "`packhost ui`" in refusal
    assert "`packhost approve " in refusal
    client.refused("art_show", id="secret plans")

    questions = user.main.get_by_role("article")
    expect(questions).to_have_count(2)
    expect(user.tab).to_have_title("(2) Approvals · packhost")
    write, show = questions.filter(has_text="tasks.json"), questions.filter(has_text="secret plans")
    user.sees("can run by itself", write)
    user.sees(f"Asked by tests, in {tmp_path}", write)
    user.sees(task["content"].strip(), write.locator(".added"))
    user.check_accessibility()

    show.get_by_role("button", name="Allow once").dispatch_event("click", {"detail": 2})  # Half of a double click.
    user.press("Decline", show)
    user.is_told("Declined")
    user.press("Allow once", write)
    user.sees("Nothing is waiting")
    assert "the user declined it" in client.refused("art_show", id="secret plans")
    client.call("fs_write", **task)
    assert (tmp_path / task["path"]).read_text() == task["content"]


def test_calls_from_every_host_are_followed_filtered_and_charted(visit, serve, tmp_path):
    user = visit(FILES + gallery_table(more="deny = ['delete_all']"))
    user.follow("Activity")
    user.sees("No calls yet")
    one, other = serve(cwd=tmp_path), serve()
    one.refused("fs_read", path="<missing>.txt")
    other.call("art_show", id="first")
    other.refused("art_delete_all")

    rows = user.main.locator(".calls .name")
    expect(rows).to_have_count(3)
    expect(user.main.locator(".chart strong")).to_contain_text(["3", "1 and 1 refused", "s"])
    expect(user.main.get_by_role("img", name=re.compile("over time"))).to_have_count(3)
    rows.get_by_text("fs_read").click()
    other.call("art_show", id="second")
    expect(rows).to_have_count(4)
    expect(user.main.get_by_text("<missing>.txt does not exist")).to_be_visible()
    user.check_accessibility()

    user.main.get_by_label("Pack").select_option("art")
    expect(rows).to_have_text(["art_show", "art_delete_all", "art_show"])
    user.main.get_by_label("Outcome").select_option("Refused")
    expect(rows).to_have_text(["art_delete_all"])
    user.main.get_by_role("searchbox", name="Tool").press_sequentially("show")
    user.sees("No call matches")


def test_a_change_that_looks_like_a_diffs_heading_or_like_nothing_is_still_shown(visit, serve, tmp_path):
    user, client = visit(FILES), serve(cwd=tmp_path)
    for name, old, new, shown in [("a.sql", "-- x\n", "++ x\n", "--- x +++ x"), ("b.txt", "x", "x\n", "a line end")]:
        (tmp_path / name).write_bytes(old.encode())
        client.call("fs_edit", path=name, edits=[{"old": old, "new": new}])
        user.go(f"change?id={client.call('fs_history').split()[0]}")
        user.sees(shown)


def test_a_file_change_is_shown_as_a_diff_and_undone_but_never_over_another_programs(visit, serve, tmp_path):
    original = "".join(f"line {number}\r\n" for number in range(1, 41)).encode()
    for name in ("plan.txt", "shared.txt"):
        (tmp_path / name).write_bytes(original)
    user, client = visit(FILES), serve(cwd=tmp_path)
    user.go("changes")
    user.sees("No file has been changed")
    for name in ("plan.txt", "shared.txt"):
        client.call("fs_edit", path=name, edits=[{"old": "line 20", "new": "zwölf <b>"}])
    (tmp_path / "shared.txt").write_bytes(theirs := b"An editor saved this.")
    user.sees("shared.txt")
    user.check_accessibility()

    for name in ("shared.txt", "plan.txt"):
        user.go("changes")
        with user.tab.expect_navigation():
            user.main.get_by_role("link", name=name).click()
        expect(user.main.locator(".hunk, .removed, .added")).to_have_text(["@@ line 17 @@", "-line 20", "+zwölf <b>"])
        user.press("Undo…")
        user.sees("+zwölf <b>", user.dialog)
        user.agrees("Undo this change?", "Undo")
        user.sees("has changed since" if name == "shared.txt" else "Undid change", user.dialog)
    user.press("Done", user.dialog)
    user.sees("Undone")
    user.check_accessibility()
    assert ((tmp_path / "plan.txt").read_bytes(), (tmp_path / "shared.txt").read_bytes()) == (original, theirs)
    assert "undone" in client.call("fs_history").lower()
