import subprocess

import pytest

from packhost import PackhostError
from packhost.files import Roots, guard, journal
from packhost.imports import local_imports
from tests.files.trees import plant, snapshot

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nnot a real one\n"


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        "app/.env.local",
        ".ENV",
        ".env.",
        "at 12:30.pem",
        "prod.env",
        ".ssh/config",
        "id_rsa",
        "a/b.pem",
        ".env~",
        "a.pem~HEAD",
        ".netrc.bak",
    ],
)
def test_credentials_are_closed(roots, root, path):
    plant(root, {path: "secret"})
    assert roots.is_closed(root / path)
    with pytest.raises(PackhostError, match="open_files"):
        roots.resolve(path)


@pytest.mark.parametrize(
    "path", [".env.example", "id_rsa.pub", "environment.py", "a.key/b.txt", ".gitignore", ".github/a"]
)
def test_ordinary_files_are_neither_closed_nor_protected(roots, root, path):
    assert roots.resolve(path, write=True) == root / path


def test_a_private_key_is_closed_under_a_name_of_its_own(roots, root):
    plant(root, {"deploy": KEY, "Makefile": "all:"})
    assert roots.is_closed(root / "deploy")
    assert not roots.is_closed(root / "Makefile")


def test_opening_bytes_are_judged_in_place_of_the_disk(roots, root):
    plant(root, {"deploy": KEY})
    assert not roots.is_closed(root / "deploy", b"")
    assert roots.is_closed(root / "absent", KEY.encode("utf-8-sig"))
    assert roots.is_closed(root / ".env", b"plain")


def test_a_link_is_closed_by_its_name_and_by_its_target(roots, root):
    (root / "innocent").symlink_to(".env.local")
    (root / ".env").symlink_to("values.txt")
    for path in ("innocent", ".env"):
        with pytest.raises(PackhostError, match="closed"):
            roots.resolve(path)


def test_a_setting_opens_particular_files_but_never_the_state(mount, root, tmp_path):
    roots = Roots(mount, [tmp_path], open_files=["tests/*.pem", ".aws/", "state/"])
    plant(root, {"tests/a.pem": KEY, "a.pem": KEY})
    closed = [path for path in ("tests/a.pem", "a.pem", ".aws/a/b", ".env") if roots.is_closed(root / path)]
    assert closed == ["a.pem", ".env"]
    assert roots.is_closed(mount.state_folder / "history" / "history.db")


@pytest.mark.parametrize(
    "path",
    [
        *(".git", "a/.git/hooks/pre-commit", ".GIT/config", ".git. /config", ".g\u200cit/config"),
        *("a/mcp.toml", "MCP.lock", ".husky/mcp.toml"),
    ],
)
def test_what_runs_code_can_be_read_but_not_changed(roots, root, path):
    assert roots.is_protected(roots.resolve(path))
    with pytest.raises(PackhostError, match="protected"):
        roots.resolve(path, write=True)


def test_the_hosts_paths_are_protected_as_of_now(roots, root, host_paths):
    (root / "live.toml").symlink_to("real.toml")
    assert not roots.is_protected(root / "tools" / "a.py")
    host_paths += [root / "tools", root / "live.toml"]
    assert roots.is_protected(root / "tools" / "a.py")
    assert roots.is_protected(root / "real.toml")
    assert not roots.is_protected(root / "tools2")


def test_every_link_on_the_way_to_a_protected_path_is_protected(roots, root, history, host_paths):
    plant(root, {"a/live.toml": "", "b/live.toml": "", "b/hooks/pre-commit": ""})
    for link, target in {"conf": "step", "step": "a", "other": "b", "loop": "loop"}.items():
        (root / link).symlink_to(target)
    host_paths += [root / "conf" / "live.toml", root / "absent" / "live.toml", root / "loop" / "live.toml"]
    git(root, "init")
    git(root, "config", "core.hooksPath", "ci/hooks")
    names = ["conf", "step", "absent", "ci", "other", "a", "conf/notes"]
    assert [name for name in names if roots.is_protected(root / name)] == names[:4]
    for paths in [("conf", "old"), ("step", "old"), ("a", "old"), ("other", "absent")]:
        with pytest.raises(PackhostError, match="protected"), history.change("move") as change:
            change.move(*paths)
    with pytest.raises(PackhostError, match="approval"), history.change("move") as change:
        change.move("other", "ci")
    with history.change("write") as change:
        change.write("conf/notes", b"")
        change.write("ci/notes", b"")


def test_a_clients_config_is_protected_in_a_dotfiles_folder(roots, root, home):
    (home / ".cursor").mkdir()
    (home / ".cursor" / "mcp.json").symlink_to(root / "cursor.json")
    assert roots.is_protected(root / "cursor.json")


def test_hooks_are_protected_wherever_git_looks_for_them(roots, root):
    git(root, "init")
    assert not roots.is_protected(root / "ci" / "pre-push")
    (root / ".git" / "hooks" / "pre-commit").symlink_to("../../check.sh")
    assert roots.is_protected(root / "check.sh")
    git(root, "config", "core.hooksPath", "ci")
    assert roots.is_protected(root / "ci" / "pre-push")
    git(root, "config", "include.path", "../shared.ini")
    assert roots.is_protected(root / "shared.ini")
    assert not roots.is_protected(root / "main.py")


def test_the_users_own_hooks_are_protected_outside_any_repository(roots, root):
    git(root, "config", "--global", "core.hooksPath", str(root / "all hooks"))
    assert roots.is_protected(root / "all hooks" / "pre-commit")


def test_a_bare_repository_is_protected(roots, root, history):
    git(root, "init", "--bare", "mirrors/a")
    assert roots.is_protected(root / "mirrors" / "a" / "config")
    with pytest.raises(PackhostError, match="protected"), history.change("copy") as change:
        change.copy("mirrors", "more")


def test_the_last_piece_of_a_bare_repository_is_refused(roots, root):
    plant(root, {"planted/HEAD": "", "planted/objects/a": ""})
    assert not roots.is_protected(root / "planted" / "notes")
    assert roots.is_protected(root / "planted" / "refs" / "a")


@pytest.mark.parametrize(
    ("step", "paths", "reason"),
    [
        ("move", ["draft", ".codex"], "approval"),
        ("copy", ["draft", ".codex"], "approval"),
        ("move", ["link", ".codex"], "approval"),
        ("move", ["draft/config.toml", "mcp.toml"], "protected"),
        ("move", ["project", "renamed"], "protected"),
        ("copy", ["project", "twin"], "protected"),
        ("delete", ["project/.git"], "protected"),
        ("delete", ["app/.claude"], "approval"),
        ("copy", ["keys", "twin"], "closed"),
        ("move", ["key.md", "key.txt"], "closed"),
        ("write", ["new/notes.txt", KEY.encode()], "private key"),
        ("move", [".docker", "plain"], "closed"),
        ("copy", [".docker/config.json", "plain"], "closed"),
        ("delete", ["."], "is a root"),
        ("mkdir", [".git/hooks"], "protected"),
    ],
)
def test_no_step_gets_round_the_guard(history, root, step, paths, reason):
    plant(root, {"draft/config.toml": "", "project/.git/config": "", ".docker/config.json": ""})
    plant(root, {"keys/.env": "", "app/.claude/settings.json": "", "key.md": KEY})
    (root / "link").symlink_to("draft")
    before = snapshot(root)
    with pytest.raises(PackhostError, match=reason), history.change(step) as change:
        getattr(change, step)(*paths)
    assert snapshot(root) == before


def test_closed_files_move_with_their_folder_and_stay_closed(history, roots, root):
    plant(root, {"app/.env": "", "app/deploy": KEY})
    with history.change("move") as change:
        change.move("app", "site")
    assert [roots.is_closed(path) for path in (root / "site").iterdir()] == [True, True]


def test_a_project_is_deleted_with_its_keys_and_repository_only_if_that_can_be_undone(history, root, monkeypatch):
    plant(root, {"app/.env": "secret", "app/node_modules/a/.husky/pre-commit": "", "app/.mcp.json": ""})
    git(root / "app", "init")
    before = snapshot(root)
    with history.change("delete") as change:
        change.delete("app")
    assert snapshot(root) == {}
    history.undo()
    assert snapshot(root) == before
    monkeypatch.setattr(journal, "MAX_CHANGE_BYTES", 1)
    with pytest.raises(PackhostError, match=r"protected|closed"), history.change("delete", permanent=True) as change:
        change.delete("app")
    assert snapshot(root) == before


@pytest.mark.parametrize(("folder", "reason"), [("ci", "approval"), ("conf", "protected"), (".vscode", "approval")])
def test_a_folder_that_is_in_use_from_outside_is_not_deleted(history, root, host_paths, folder, reason):
    plant(root, {"ci/hooks/pre-commit": "", "conf/live.toml": "", ".vscode/mcp.json": ""})
    host_paths.append(root / "conf" / "live.toml")
    git(root, "init")
    git(root, "config", "core.hooksPath", "ci/hooks")
    with pytest.raises(PackhostError, match=reason), history.change("delete") as change:
        change.delete(folder)


def test_what_a_hosts_script_imports_or_would_import_is_protected(roots, root, host_paths):
    plant(root, {"main.py": "import json, helper, optional", "helper.py": ""})
    host_paths.append(root / "main.py")
    names = ["helper.py", "helper/__init__.py", "optional.py", "statistics.py", "__pycache__/helper.pyc", "other.py"]
    assert [name for name in names if roots.is_protected(root / name)] == names[:5]
    assert [name for name in names if roots.is_auto_run(root / name)] == names[3:5]


def test_a_file_that_would_shadow_an_installed_package_is_asked_about(roots, root, host_paths):
    plant(root, {"src/main.py": "", ".venv/lib/python3.12/site-packages/its_own/__init__.py": ""})
    host_paths.append(root / "src/main.py")
    names = ["src/anyio.py", "src/its_own/__init__.py", "src/other.py", "anyio.py"]
    assert [name for name in names if roots.is_auto_run(root / name)] == names[:2]


def test_the_imports_of_a_package_in_a_protected_folder_are_not_read(roots, root, host_paths, monkeypatch):
    plant(root, {"site/pack/__init__.py": "import other", "site/other.py": "", "tool.py": "import helper"})
    host_paths += [root / "site", root / "site/pack/__init__.py", root / "tool.py"]
    followed = []
    monkeypatch.setattr(guard, "local_imports", lambda file: followed.append(file) or local_imports(file))
    assert roots.is_protected(root / "site/other.py")
    assert roots.is_protected(root / "helper.py")
    assert root / "site/pack/__init__.py" not in followed


def test_many_paths_are_judged_as_each_is_alone(roots, root):
    for folder in (".git", ".vscode", "bare/objects", "bare/refs", "env", "src"):
        (root / folder).mkdir(parents=True)
    (root / "env/pyvenv.cfg").touch()
    (root / "src/link.txt").symlink_to(root / ".git/config")
    (root / "linked").symlink_to(root / ".vscode", target_is_directory=True)
    plain = ["bare/a.txt", "env/a.txt", "src/a.py", "src/LICENSE", "linked/a.txt"]
    guarded = ["bare/HEAD", "env/bin", "env/bin/tool.sh", "src/link.txt", "linked/tasks.json", ".git/a.txt"]
    paths = [str(root / name) for name in plain + guarded]
    assert roots.protected_among(paths) == list(filter(roots.is_protected, paths)) == paths[len(plain) :]
