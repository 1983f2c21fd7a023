"""The list of packs, and what can be done to a whole one."""

import json
import re
import sys

from playwright.sync_api import expect

from tests.support.page import GALLERY, gallery_table, tables_of
from tests.support.remote import Remote
from tests.support.wire import eventually

TOKEN = "tok-9f8e7d6c5b4a39281706"


def test_each_pack_shows_its_state_source_version_confinement_and_cost(visit, packhost, config):
    broken = f"[packs.broken]\ncommand = {json.dumps(sys.executable)}\nargs = ['-c', 'exit(\"No database.\")']\n"
    user = visit(f"{gallery_table()}{broken}[packs.notes]\nsandbox = true\nenabled = false\n")
    for fact in ("Running", "gallery.py", "3.1.4", "Unconfined"):
        user.sees(fact, user.row("art"))
    cost = json.loads(packhost("list", "--json").stdout)["packs"][0]
    expect(user.row("art").locator(".number")).to_have_text([str(cost["tools"]), str(cost["tokens"])])
    user.sees(re.compile("Off.*Sandboxed", re.DOTALL), user.row("notes"))
    user.sees("Failed", user.row("broken"))
    user.check_accessibility()

    with user.tab.expect_navigation():
        user.row("broken").locator(".problem").click()
    user.sees("It did not start")
    user.sees("No database.", user.main.get_by_label("Its stderr"))
    user.check_accessibility()

    user.follow("Packs", user.main)
    config.write_text(gallery_table("by_hand"))
    expect(user.main.locator("tbody .name")).to_have_text(["by_hand"])
    config.write_text("")
    user.sees("There are no packs yet")


def test_a_pack_is_switched_restarted_and_removed_by_keyboard(visit, config, serve):
    user = visit(written := f"# Mine.\n{gallery_table(more='timeout = 30  # It is slow.')}[packs.notes]\n")
    client = serve()
    first = json.loads(client.call("art_show", id="a"))["pid"]
    user.sees(re.compile(r"Clients running\s*1 tests"))

    user.choose("art", "Restart")
    user.is_told("Restarted art.")
    assert json.loads(client.call("art_show", id="a"))["pid"] != first

    (switch := user.main.get_by_role("switch", name="Enable art")).press("Space")
    user.is_told("art is off.")
    expect(switch).not_to_be_checked()
    expect(switch).to_be_focused()
    eventually(lambda: "art_show" not in client.tools())
    user.tab.keyboard.press("Enter")
    user.is_told("art is on.")
    assert config.read_text() == written

    user.choose("art", "Remove…")
    user.sees("-[packs.art]", user.dialog)
    expect(user.dialog.get_by_role("button", name="Cancel")).to_be_focused()
    user.tab.keyboard.press("Escape")
    expect(user.dialog).to_be_hidden()
    assert config.read_text() == written
    user.choose("art", "Remove…")
    user.agrees("Remove art", "Remove")
    user.finishes("Removed art")
    assert config.read_text() == "# Mine.\n[packs.notes]\n"


def test_a_server_of_the_users_own_is_added_with_its_secret_set_aside(visit, config, serve):
    user = visit("[packs.notes]\n")
    user.follow("Add your own")
    user.fill("name", "notes")
    user.fill("line", line := f'"{sys.executable}" "{GALLERY}" "two words"')
    user.press("Add to Variables")
    user.tab.keyboard.type("API_TOKEN")
    user.tab.keyboard.press("Tab")
    user.tab.keyboard.type(TOKEN)
    user.press("Add…")
    user.sees("another pack named", user.field("name"))
    user.check_accessibility()

    user.fill("name", "art")
    user.fill("line", "no-such-program")
    user.press("Add…")
    user.agrees("Start it once", "Start and add")
    user.sees("was not found", user.dialog)
    user.press("Close", user.dialog)
    assert list(tables_of(config)) == ["notes"]

    user.fill("line", line)
    user.press("Add…")
    user.agrees("Start it once", "Start and add")
    user.finishes("Its tools: art_show")
    assert TOKEN not in config.read_text()
    facts = json.loads(serve().call("art_show", id="a"))
    assert (facts["argv"], facts["length"]) == (["two words"], len(TOKEN))


def test_a_task_whose_tab_was_closed_is_taken_up_in_another(visit, config):
    user = visit("[packs.notes]\n[packs.git]\n")
    user.choose("git", "Remove…")
    user.sees("-[packs.git]", user.dialog)
    user.go("approvals")
    user.sees("waiting for your answer")
    user.press("Show it")
    user.agrees("Remove git", "Remove")
    user.finishes("Removed git")
    assert list(tables_of(config)) == ["notes"]


def test_the_user_signs_in_and_out(visit, serve):
    with Remote("old") as remote:
        remote.wants_login = True
        user = visit(f"[packs.far]\nurl = '{remote.origin}/mcp'\n")
        user.sees("Needs a login", user.row("far"))
        user.choose("far", "Sign in…")
        user.dialog.get_by_role("link", name="Open the sign-in page").click()
        user.is_told("Logged in.")
        user.sees("Running", user.row("far"))
        assert json.loads(serve().call("far_echo"))["name"] == "echo"

        user.choose("far", "Sign out…")
        user.agrees("Revoke and forget", "Sign out")
        user.is_told("Logged out")
        user.sees("Needs a login", user.row("far"))
