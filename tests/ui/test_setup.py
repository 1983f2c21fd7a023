"""The first run, and working in a project."""

import json
import sys

from playwright.sync_api import expect

from tests.support.page import GALLERY, gallery_table, tables_of


def test_a_first_run_picks_folders_connects_the_clients_and_imports_their_servers(visit, home, config, serve):
    for folder in ("My work/café", "Vault", ".codex", ".cursor"):
        (home / folder).mkdir(parents=True)
    entry = {"command": sys.executable, "args": [str(GALLERY)]}
    (cursor := home / ".cursor/mcp.json").write_text(json.dumps({"mcpServers": {"art": entry}}))
    user = visit()
    user.sees("Welcome to packhost")
    user.sees("Import its 1 server (art)")
    user.check_accessibility()

    user.press("Browse for Folders")
    user.press("My work", user.dialog)
    user.sees("café", user.dialog)
    user.check_accessibility()
    user.press("Choose this folder", user.dialog)
    user.fill("vault", "~/Valut")
    user.press("Set up packhost")
    user.sees("is not a folder", user.field("vault"))
    expect(user.field("roots").locator("textarea")).to_have_value("~/My work")
    assert not config.exists()

    user.fill("vault", "~/Vault")
    user.press("Set up packhost")
    user.agrees("Start each of these once")
    user.sees("Replace the old entries", user.dialog)
    user.check_accessibility()
    expect(user.dialog.locator(".question")).to_be_in_viewport()
    assert "packhost" not in cursor.read_text()
    user.agrees("Replace the old entries")
    user.sees("Connect Codex", user.dialog)
    user.agrees("Write this entry?")
    user.finishes("packhost is set up. Restart Cursor and Codex")

    user.sees("3.1.4", user.row("art"))
    tables = tables_of(config)
    assert tables["fs"]["roots"] == tables["git"]["roots"] == ["${project}", "~/My work"]
    assert tables["notes"] == {"vault": "~/Vault"}
    assert list(json.loads(cursor.read_text())["mcpServers"]) == ["packhost"]
    assert "packhost" in (home / ".codex/config.toml").read_text()
    assert "art_show" in serve().tools()
    user.follow("Set-up")
    expect(user.main.get_by_text("Connected")).to_have_count(2)


def test_a_change_in_a_project_holds_there_alone_and_its_file_needs_trust(visit, config, tmp_path, serve):
    (project := tmp_path / "web app").mkdir()
    user = visit(written := gallery_table() + gallery_table("other"))
    user.tab.locator("#scope summary").click()
    user.follow("Another project…")
    user.fill("folder", str(project / "missing"))
    user.press("Open")
    user.sees("is not a folder", user.field("folder"))
    user.fill("folder", str(project))
    with user.tab.expect_navigation():
        user.press("Open")

    user.main.get_by_role("switch", name="Enable art").click()
    user.is_told("art is off.")
    assert (config.read_text(), tables_of(project / "mcp.toml")) == (written, {"art": {"enabled": False}})
    assert {name.partition("_")[0] for name in serve(cwd=project).pack_tools()} == {"other"}

    (project / "mcp.toml").write_text(gallery_table("planted"))
    user.sees("This project's config is not in use")
    expect(user.row("planted")).to_have_count(0)
    user.press("Read and trust it…")
    user.sees("[packs.planted]", user.dialog)
    user.agrees("Trust it?", "Trust it")
    user.is_told("until it changes")
    user.sees("project", user.row("planted"))


def test_a_broken_config_is_explained_until_it_is_mended(visit, config):
    user = visit("[packs.art\n")
    user.sees(str(config))
    user.check_accessibility()
    config.write_text(gallery_table())
    expect(user.row("art")).to_be_visible()

    config.write_text(broken := gallery_table(more="timeout = 'soon'"))
    user.sees("packs.art.timeout")
    user.main.get_by_role("switch", name="Enable art").click()
    user.sees("Mend the config first", user.dialog)
    assert config.read_text() == broken
