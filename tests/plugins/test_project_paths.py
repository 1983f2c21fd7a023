"""Relative paths start at the project, and a path that one pack prints works in the others."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
import tomlkit

from packhost import PackhostError
from packhost.calls import Call, Caller, Grant, call_in_context
from packhost.files import Roots
from packhost.hooks import Mount
from packhost.session import Session
from tests.plugins.browser.site import LOOPBACK_ONLY, Site
from tests.plugins.git.folders import Folder
from tests.support.wire import text_of


@pytest.fixture
def projects(tmp_path):
    """A folder with two repositories, each with a changed src/x.py."""
    for name in ("click", "webapp"):
        repo = Folder(tmp_path / "projects" / name).init()
        repo.commit("First", {"src/x.py": "old\n", "README.md": "top\n"})
        repo.write({"src/x.py": f"needle in {name}\n"})
    return tmp_path / "projects"


@pytest.fixture
def start(mount_host, monkeypatch, projects):
    """Start a host in a folder, or with no project. The filesystem and git packs have `projects` as their root."""

    def start(folder=None, **tables):
        monkeypatch.chdir(folder or Path.home())
        roots = {"roots": [str(projects)]}
        packs = {"fs": {"use": "filesystem", **roots}, "git": roots}
        return mount_host(tomlkit.dumps({"host": {"run": True}, "packs": packs | tables}))

    return start


def files(*roots, **settings):
    return {"use": "filesystem", "roots": list(map(str, roots)), **settings}


def commands(root, *run, **keys):
    tool = {"description": "A test.", "run": list(run), **keys}
    return {"use": "commands", "roots": [str(root)], "tools": {"it": tool}}


def test_relative_paths_start_at_the_project_even_through_a_link(start, projects, tmp_path):
    (tmp_path / "link").symlink_to(projects / "webapp")
    host = start(tmp_path / "link")
    assert host.call("fs_write", path="src/new.ts", content="x").startswith("Created src/new.ts ")
    assert (projects / "webapp/src/new.ts").exists()
    assert host.call("fs_grep", pattern="needle").splitlines() == [
        "src/x.py:1:needle in webapp",
        f"[Not searched: the rest of {projects}. To search there, set path.]",
    ]
    assert host.call("fs_find", pattern="x.py", path="..").split() == [
        f"{projects.as_posix()}/click/src/x.py",
        "src/x.py",
    ]


def test_a_script_gets_the_results_of_a_search_and_no_hint(start, projects):
    host = start(projects / "webapp")
    code = 'fs_grep(pattern="needle") + "|" + fs_find(pattern="x.py")'
    assert host.call("host_run", code=code) == "src/x.py:1:needle in webapp|src/x.py"


def test_a_project_outside_the_roots_adds_none_and_replies_say_where_a_file_went(start, projects, tmp_path):
    host = start(tmp_path)
    where = projects.as_posix()
    assert f"Created {where}/a.txt " in host.call("fs_write", path="a.txt", content="x")
    assert f"to {where}/b.txt." in host.call("fs_move", source="a.txt", destination="b.txt")
    assert f"Made {where}/new." in host.call("fs_mkdir", path="new")
    assert "outside the roots" in host.refused("fs_write", path=tmp_path / "a.txt", content="x")


def test_each_caller_starts_in_its_own_project_and_adds_no_root(projects, tmp_path):
    session = replace(Session.of_this_process(), project=None)
    state = tmp_path / "state"
    roots = Roots(Mount("fs", None, state, state, state, lambda: [Path("run.py")], session), [projects])
    for project, start in [(projects / "click",) * 2, (projects / "webapp",) * 2, (tmp_path, projects)]:
        token = call_in_context.set(Call("tools/call", "fs", {}, Caller(replace(session, project=project))))
        try:
            assert roots.resolve("a") == start / "a"
            with pytest.raises(PackhostError, match="protected" if project == start else "outside"):
                roots.resolve(project / "run.py", write=True)
        finally:
            call_in_context.reset(token)


def test_with_no_project_searches_cover_every_root_once(start, projects):
    click, webapp = projects / "click", projects / "webapp"
    host = start(fs=files(click, webapp, webapp / "src"), git={"enabled": False})
    assert host.call("fs_find", pattern="x.py").split() == ["src/x.py", f"{webapp.as_posix()}/src/x.py"]
    assert host.call("fs_grep", pattern="needle").count("needle in") == 2
    assert f"[Not searched: {webapp}, " in host.call("fs_grep", pattern="needle", path="src")


def test_a_project_inside_the_vault_does_not_move_the_notes(start, projects):
    host = start(projects / "webapp", notes={"vault": str(projects)})
    host.call("notes_add", id="plan", content="Ship")
    assert (projects / "plan.md").exists()


def test_a_command_runs_the_projects_program_there_and_no_tool_changes_it(start, projects):
    webapp, program = projects / "webapp", f"bin/{Path(sys.executable).name}"
    Folder(webapp).write({"check.py": "import os, sys; print(os.getcwd(), sys.argv[1])"})
    (webapp / "bin").mkdir()
    (webapp / program).symlink_to(sys.executable)
    host = start(webapp, dev=commands(projects, program, "check.py", "{file}", arguments={"file": {"type": "path"}}))
    assert host.call("dev_it", file="src/x.py").strip() == f"{webapp} {webapp / 'src/x.py'}"
    assert "protected" in host.refused("fs_write", path="check.py", content="")
    assert "protected" in host.refused("fs_delete", path=program)


@pytest.mark.parametrize("script", ["tools/check.py", "${project}/tools/check.py"])
def test_no_tool_changes_what_a_shared_command_runs_in_another_project(start, projects, script):
    for name in ("click", "plain"):
        Folder(projects / name).write({"tools/check.py": "import helper", "tools/helper.py": ""})
    Folder(projects / "new").init()
    host = start(projects / "webapp", dev=commands(projects, "bin/python", script))
    for path in ("click/tools/check.py", "click/tools/helper.py", "plain/tools/check.py", "new/bin/python"):
        assert "protected" in host.refused("fs_write", path=projects / path, content="x")
    assert "protected" in host.refused("fs_move", source="../click/tools", destination="../click/old")
    for path in ("click/src/tools/check.py", "webapp/src/tools/check.py", "plain/tools/other.py"):
        host.call("fs_write", path=projects / path, content="x")


@pytest.mark.only_on("linux", "macos")
def test_a_program_beside_the_config_comes_before_the_projects(start, projects, packhost_home):
    program = f"bin/{Path(sys.executable).name}"
    Folder(projects / "webapp").write({program: "#!/bin/sh\necho theirs\n"})
    (projects / "webapp" / program).chmod(0o755)
    (packhost_home / "bin").mkdir()
    (packhost_home / program).symlink_to(sys.executable)
    host = start(projects / "webapp", dev=commands(projects, program, "-c", "print('mine')"))
    assert host.call("dev_it").strip() == "mine"


@pytest.mark.parametrize("shared", [True, False])
def test_downloads_can_be_read_but_neither_changed_nor_searched_by_default(start, projects, tmp_path, shared):
    Folder(tmp_path / "saved").write({"a.txt": "needle", ".env": "KEY=1"})
    browser, file = {"use": "playwright-browser", "downloads": str(tmp_path / "saved")}, tmp_path / "saved/a.txt"
    host = start(fs=files(projects, read_downloads=shared), browser=browser)
    assert "a.txt" not in host.call("fs_grep", pattern="needle")
    if not shared:
        assert "outside the roots" in host.refused("fs_read", path=file)
        return
    assert host.call("fs_read", path=file) == "needle"
    host.call("fs_copy", source=file, destination="a.txt")
    assert "read-only" in host.refused("fs_delete", path=file)
    assert "closed" in host.refused("fs_read", path=file.with_name(".env"))


@pytest.mark.parametrize("case", ["default", "own roots", "disabled"])
def test_the_browser_uploads_what_the_filesystem_pack_reads(start, projects, case):
    Folder(projects / "click").write({".env": "KEY=1"})
    browser = {"use": "playwright-browser", "browser_args": [LOOPBACK_ONLY]}
    browser |= {"roots": [str(projects / "webapp")]} if case == "own roots" else {}
    host = start(
        projects / "webapp", browser=browser, fs=files(projects, open_files=[".env"], enabled=case != "disabled")
    )
    with Site() as site:
        page = host.call("browser_navigate", url=site.add("<input type=file aria-label=File>"))
        ref = page.rpartition("[ref=")[2].partition("]")[0]
        host.call("browser_upload", paths=["README.md"], ref=ref)
        if case == "default":
            host.call("browser_upload", paths=["../click/README.md"], ref=ref)
            assert "closed" in host.refused("browser_upload", paths=["../click/.env"], ref=ref)
        else:
            assert "outside the roots" in host.refused("browser_upload", paths=["../click/README.md"], ref=ref)


@pytest.mark.parametrize("rule", [{"deny": ["read"]}, {"allow": ["tree"]}, {"ask": ["read*"]}])
def test_a_rule_on_reading_closes_uploads_too(start, projects, rule):
    browser = {"use": "playwright-browser", "browser_args": [LOOPBACK_ONLY]}
    host = start(projects / "webapp", browser=browser, fs=files(projects, **rule))
    with Site() as site:
        page = host.call("browser_navigate", url=site.add("<input type=file aria-label=File>"))
        ref = page.rpartition("[ref=")[2].partition("]")[0]
        for path in ("README.md", projects / "click/README.md"):
            assert "limits reading" in host.refused("browser_upload", paths=[path], ref=ref)


def test_a_token_reaches_no_folder_of_a_pack_that_it_does_not_cover(start, projects, tmp_path):
    Folder(tmp_path / "saved").write({"a.txt": "needle"})
    browser = {"use": "playwright-browser", "downloads": str(tmp_path / "saved"), "browser_args": [LOOPBACK_ONLY]}
    kit = start(projects / "webapp", browser=browser, fs=files(projects, deny=["delete"]))

    def call(packs, tool, **arguments):
        caller = Caller(kit._host.config.session, grant=Grant("token", frozenset(packs)))
        return text_of(kit.run(kit._host.call_tool, {"name": tool, "arguments": arguments}, caller))

    assert call({"fs", "browser"}, "fs_read", path=str(tmp_path / "saved/a.txt")) == "needle"
    assert "outside the roots" in call({"fs"}, "fs_read", path=str(tmp_path / "saved/a.txt"))
    with Site() as site:
        page = call({"browser"}, "browser_navigate", url=site.add("<input type=file aria-label=File>"))
        upload = {"paths": ["README.md"], "ref": page.rpartition("[ref=")[2].partition("]")[0]}
        assert "limits reading" in call({"browser"}, "browser_upload", **upload)
        assert "README.md" in call({"fs", "browser"}, "browser_upload", **upload)


@pytest.mark.parametrize("other", [{"use": "git"}, {"use": "playwright-browser"}])
def test_a_search_outside_the_project_prints_no_path_that_means_a_file_in_it(start, projects, other):
    host = start(projects / "webapp", fs=files(projects / "click"), git={"enabled": False}, other=other)
    assert host.call("fs_find", pattern="README.md").split() == [f"{projects.as_posix()}/click/README.md"]


def test_git_outside_the_project_prints_no_path_that_means_a_file_in_it(start, projects):
    host = start(projects / "webapp", fs=files(projects / "webapp"), git={"roots": [str(projects / "click")]})
    assert host.call("git_status").endswith(f"modified: {projects.as_posix()}/click/src/x.py")


@pytest.mark.parametrize("git_root", [".", "click"])
@pytest.mark.parametrize("project", [None, "click", "click/src", "webapp", ".."])
def test_a_path_that_one_pack_prints_works_in_the_other(start, projects, project, git_root):
    click = projects / "click"
    host = start(project and projects / project, git={"roots": [str(projects / git_root)]})
    path = host.call("fs_grep", pattern="in click", path=projects).partition(":1:")[0]
    for repo in ({}, {"repo": click}):
        assert "+needle in click" in host.call("git_diff", paths=[path], **repo)
        assert host.call("git_show", revision=f"HEAD:{path}", **repo) == "old\n"
    printed = {
        host.call("git_status", repo=click).rpartition("modified: ")[2],
        host.call("git_diff", repo=click, stat=True).split("\t")[-1].strip(),
        host.call("git_add", repo=click, paths=["."]).split("'")[1],
    }
    for path in printed:
        assert host.call("fs_read", path=path) == "needle in click\n"
        assert "First" in host.call("git_log", paths=[path])


def test_git_uses_the_projects_repository_and_never_one_beside_it(start, projects):
    assert "+needle in webapp" in start(projects / "webapp").call("git_diff")
    assert "+needle in click" in start(projects / "webapp/src").call("git_diff", paths=["../../click/src"])
    (projects / "new").mkdir()
    host = start(projects / "new", git={"roots": [str(projects)]})
    assert "No repository was found" in host.refused("git_status")
    assert "+needle in click" in host.call("git_diff", repo="click")


def test_a_path_that_matches_nothing_is_an_error_but_a_deleted_file_is_not(start, projects):
    click = Folder(projects / "click")
    click.git("mv", "README.md", "MOVED.md")
    click.commit("Move")
    click.commit("Later")
    host = start(click.path)
    for tool in ("diff", "log", "add", "restore", "stash"):
        assert "nope.py did not match" in host.refused(f"git_{tool}", paths=["src", "nope.py"])
    assert "did not match" in host.refused("git_show", revision="HEAD", paths=["README.md"])
    assert "did not match" in host.refused("git_blame", path="README.md")
    assert "First" in host.call("git_log", paths=["README.md"])
    assert "-top" in host.call("git_show", revision="HEAD~", paths=["README.md"])
    assert "-top" in host.call("git_diff", revision="HEAD~2...HEAD", paths=["README.md"])
    assert "README.md => " in start().call("git_show", repo="click", revision="HEAD~", stat=True)


def test_a_path_with_two_meanings_is_refused(start, projects):
    Folder(projects / "click").write({"src/README.md": "inner\n"})
    host = start(projects / "click")
    assert "ambiguous" in host.refused("git_add", repo="src", paths=["README.md"])
    assert host.call("git_add", repo="src", paths=["./README.md"]) == "add 'src/README.md'"
    assert "several repositories" in host.refused("git_diff", paths=["src", projects / "webapp/src"])
