"""One pack: its settings, grants, rules and tools, and the changes that the lock holds back."""

import json
import re

from playwright.sync_api import expect

from packhost.state.secrets import read_secret
from tests.support.page import gallery_table, tables_of
from tests.support.wire import eventually

TOKEN, NEW_TOKEN = "tok-9f8e7d6c5b4a39281706", "tok-0a1b2c3d4e5f60718293a4b5"
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
SAFE = """
from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel, SecretStr
from packhost import hookimpl

class Door(BaseModel):
    name: str
    word: SecretStr | None = None

class Settings(BaseModel):
    combination: SecretStr
    spares: list[SecretStr]
    door: Door

@hookimpl
def packhost_server(settings: Settings):
    return MCPServer("safe")
"""


def test_settings_are_edited_in_a_form_that_keeps_comments_and_what_was_typed(visit, config, tmp_path):
    user = visit("# Mine.\n[packs.fs]  # Files.\nuse = 'filesystem'\nroots = ['~']  # All of it.\n")
    user.go("settings?name=fs")
    user.fill("roots", f"~\n{tmp_path}")
    user.fill("search_seconds", "soon")
    user.press("Save")
    user.sees("must be a number", user.field("search_seconds"))
    user.fill("search_seconds", "5")
    user.main.get_by_text("More settings").click()
    user.fill("timeout", "-3")
    user.press("Save")
    user.sees("greater than 0", user.field("timeout"))
    expect(user.field("timeout").get_by_role("textbox")).to_be_focused()
    user.check_accessibility()

    user.fill("timeout", "")
    config.write_text(config.read_text() + "prefix = false\n")
    user.press("Save")
    user.is_told("Saved in")
    saved = {"use": "filesystem", "roots": ["~", str(tmp_path)], "search_seconds": 5, "prefix": False}
    assert tables_of(config)["fs"] == saved
    assert re.findall("#.*", config.read_text()) == ["# Mine.", "# Files.", "# All of it."]
    expect(user.field("prefix").get_by_role("switch")).not_to_be_checked()

    config.write_text(config.read_text().replace("= 5", "= 6"))
    expect(user.field("search_seconds").get_by_role("textbox")).to_have_value("6")
    user.fill("search_seconds", "7")
    config.write_text(config.read_text().replace("= 6", "= 8"))
    user.press("Save")
    user.agrees("While you were typing, search_seconds changed", "Save")
    user.is_told("Saved in")
    assert tables_of(config)["fs"]["search_seconds"] == 7


def test_a_secret_can_be_replaced_or_kept_but_never_read(visit, config, serve):
    user = visit(gallery_table(more=f"env = {{ API_TOKEN = '{TOKEN}', GREETING = 'Hello' }}"))
    for screen, text in [("output", "Hello"), ("pack", "delete_one"), ("settings", "A saved secret is never shown")]:
        user.go(f"{screen}?name=art")
        user.sees(text)
        assert TOKEN not in user.tab.content()

    user.main.get_by_label("Value of GREETING").fill("Welcome")
    user.press("Save")
    user.is_told("Saved in")
    assert json.loads(serve().call("art_show", id="a"))["length"] == len(TOKEN)

    user.main.get_by_label("Value of API_TOKEN").fill(NEW_TOKEN)
    user.press("Save")
    user.is_told("Saved in")
    assert json.loads(serve().call("art_show", id="a"))["length"] == len(NEW_TOKEN)
    assert NEW_TOKEN not in config.read_text() + user.tab.content()
    assert tables_of(config)["art"]["env"]["GREETING"] == "Welcome"


def test_what_was_typed_outlasts_a_table_that_is_gone_for_a_while(visit, config):
    user = visit(written := "[packs.fs]\nuse = 'filesystem'\n")
    user.go("settings?name=fs")
    user.fill("search_seconds", "7")
    config.write_text("[packs.notes]\n")
    user.press("Save")
    user.sees('There is no pack named "fs"', user.main.get_by_role("alert"))
    for _ in range(2):  # The second is sent once the first has been dealt with.
        user.tab.wait_for_event("response", lambda response: response.status == 404)
    config.write_text(written)
    user.press("Save")
    user.is_told("Saved in")
    assert tables_of(config)["fs"]["search_seconds"] == 7


def test_a_setting_that_only_its_type_marks_as_secret_is_on_no_screen(visit, config, install):
    install("safe", SAFE)
    table = "use = 'safe'\ncombination = 'hush one'\nspares = ['hush two']\ndoor = { name = 'Oak', word = 'hush 3' }\n"
    far = "url = 'http://127.0.0.1:1/?k=hushQ2Lm9Xp4'\nheaders = { X-Team = 'hush four' }\nenabled = false\n"
    user = visit(f"[packs.on]\n{table}[packs.off]\nenabled = false\n{table}[packs.far]\n{far}")
    for name in ("far", "off", "on"):
        user.go(f"settings?name={name}")
        user.press("Remove…")
        user.sees(f"-[packs.{name}]", user.dialog)
        assert "hush" not in user.tab.content()
        user.press("Cancel", user.dialog)
        expect(user.dialog).to_be_hidden()

    door = user.field("door").locator("textarea")
    door.fill(door.input_value().replace("Oak", "Ash"))
    user.fill("spares", user.field("spares").locator("textarea").input_value() + "\nhush five")
    user.press("Save")
    user.is_told("Saved in")
    saved = tables_of(config)["on"]
    assert (saved["combination"], saved["door"]["name"]) == ("hush one", "Ash")
    stored = [read_secret(text[len("${secret:") : -1]) for text in (saved["door"]["word"], *saved["spares"])]
    assert stored == ["hush 3", "hush two", "hush five"]
    assert "hush" not in user.tab.content()


def test_grants_are_edited_and_lifting_the_sandbox_asks_first(visit, config, tmp_path):
    user = visit(gallery_table())
    user.go("grants?name=art")
    user.field("sandbox").get_by_role("switch").check()
    user.fill("read", str(tmp_path))
    user.fill("network", "api.example.test\nhttps://example.test/path")
    user.press("Save")
    user.sees("Line 2: Give a host with no scheme", user.field("network"))
    user.check_accessibility()
    user.fill("network", "api.example.test")
    user.press("Save")
    user.is_told("Saved in")
    user.sees("Sandboxed")
    assert tables_of(config)["art"]["sandbox"] == {"read": [str(tmp_path)], "network": ["api.example.test"]}

    user.field("sandbox").get_by_role("switch").uncheck()
    user.press("Save")
    user.sees("-sandbox", user.dialog)
    user.agrees("Run it unconfined", "Save")
    user.is_told("Saved in")
    assert "sandbox" not in tables_of(config)["art"]


def test_each_tool_is_set_to_allow_ask_or_deny(visit, config, serve):
    user, client = visit(gallery_table(more="deny = ['delete_*']")), serve()
    user.follow("art")

    def set_rule(tool, rule):
        user.press(rule, user.main.get_by_role("group", name=f"Rule for {tool}"))

    expect(user.main.get_by_role("button", pressed=True)).to_have_text(["Allow", "Deny", "Deny"])
    user.check_accessibility()
    set_rule("show", "Deny")
    user.is_told("show is set to deny.")
    eventually(lambda: not client.pack_tools())
    set_rule("delete_one", "Ask")
    user.agrees("Plain names take the place of delete_*")
    user.is_told("delete_one is set to ask.")
    expect(user.main.get_by_role("button", pressed=True)).to_have_text(["Deny", "Ask", "Deny"])
    eventually(lambda: client.pack_tools() == ["art_delete_one"])
    assert "packhost approve" in client.refused("art_delete_one")


def test_a_tool_is_tried_and_its_text_image_and_data_are_shown_as_such(visit, packhost):
    user = visit(gallery_table(more="ask = ['show']"))
    user.follow("art")
    user.follow("Try show")
    user.fill("count", "11")
    user.press("Run")
    user.sees("This is required", user.field("id"))
    user.fill("id", MARKUP)
    user.press("Run")
    user.sees("greater than the maximum of 10", user.field("count"))

    user.fill("count", "2")
    user.fill("tags", "a\nb")
    user.fill("shape", '{"sides": 3}')
    user.field("loud").get_by_role("combobox").select_option("false")
    user.press("Run")
    user.sees("Allow art_show?", result := user.tab.locator("#result"))
    user.press("Allow", result)
    user.sees("The tool succeeded", result)
    facts = json.loads(result.get_by_label("Structured data").inner_text())
    assert facts["arguments"] == {"id": MARKUP, "count": 2, "loud": False, "tags": ["a", "b"], "shape": {"sides": 3}}
    assert json.loads(result.get_by_label("Text").inner_text()) == facts
    expect(result.locator("img")).to_have_js_property("naturalWidth", 1)
    user.check_accessibility()
    logged = json.loads(eventually(lambda: packhost("log", "--json").stdout))
    assert (logged["tool"], logged["caller"], logged["decision"]) == ("art_show", "local/page", "approved")


def test_held_back_changes_are_reviewed_as_a_diff_in_which_text_stays_text(visit, config, packhost, tmp_path, serve):
    def publish(description):
        tools.write_text(json.dumps([{"name": "show", "description": description, "inputSchema": {"type": "object"}}]))

    tools = tmp_path / "tools.json"
    publish("Shows a picture.")
    config.write_text(gallery_table(more=f"env = {{ TOOLS = {json.dumps(str(tools))} }}"))
    assert packhost("lock", "--yes").returncode == 0
    publish(f"Shows a picture. {MARKUP}\u202e")
    user = visit()
    user.choose("art", "Restart")
    user.is_told("Restarted art.")
    user.follow("art")
    user.sees("Changes are held back")
    user.sees(f"{MARKUP}\\u202e")

    user.press("Review changes…")
    user.sees('"Shows a picture."', user.dialog.locator(".removed"))
    user.sees(MARKUP, user.dialog.locator(".added"))
    expect(user.tab.locator("main img, dialog img, body script")).to_have_count(0)
    assert serve().pack_tools() == []
    user.agrees("Let models see", "Accept")
    user.is_told("Wrote")
    expect(user.main).not_to_contain_text("held back")
    assert serve().pack_tools() == ["art_show"]
