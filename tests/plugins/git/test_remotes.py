from http.server import BaseHTTPRequestHandler

import pytest

from tests.plugins.git.folders import Folder
from tests.support.web import WebServer


@pytest.fixture
def remote(repo, tmp_path):
    remote = Folder(tmp_path / "remote.git").init("--bare")
    repo.git("remote", "add", "origin", remote.path)
    repo.git("push", "--set-upstream", "origin", "main")
    return remote


@pytest.fixture
def colleague(remote, tmp_path):
    colleague = remote.clone(tmp_path / "colleague")
    colleague.commit("Theirs", {"b.txt": "b"})
    colleague.git("push")
    return colleague


def test_pushing_is_off_until_the_config_turns_it_on(serve, root):
    server = serve(f"[packs.git]\nroots = ['{root}']")
    assert "git_pull" in server.tools()
    assert "git_push" not in server.tools()
    assert "push = true" in server.greeting["instructions"]


def test_push_sends_branches_and_tags_and_never_forces(mount_pack, root, repo, remote, colleague):
    pack = mount_pack("git", roots=[root], push=True)
    repo.commit("Ours")
    assert "rejected" in pack.refused("push")
    for refspec in ("+main", ":main", "HEAD:main"):
        assert "does not name" in pack.refused("push", name=refspec)
    assert remote.head() == colleague.head()
    repo.git("switch", "-c", "topic")
    repo.git("tag", "v1")
    pack.call("push")
    pack.call("push", name="v1")
    assert remote.git("rev-parse", "topic", "v1").split() == [repo.head()] * 2
    assert "topic...origin/topic" in pack.call("status")


def test_fetch_then_switch_to_a_remote_branch(pack, repo, colleague):
    colleague.git("push", "origin", "main:topic")
    assert "origin/topic" in pack.call("fetch")
    assert pack.call("fetch", remote="origin") == "Nothing new was fetched."
    assert "[behind 1]" in pack.call("status")
    pack.call("switch", target="topic")
    assert "topic...origin/topic" in pack.call("status")
    assert "No remote is named" in pack.refused("fetch", remote=colleague.path)


def test_pull_fast_forwards(pack, repo, colleague):
    pack.call("pull")
    assert repo.head() == colleague.head()
    repo.git("switch", "-c", "local")
    assert "no upstream" in pack.refused("pull")


@pytest.mark.parametrize(
    ("configured", "arguments", "commits"),
    [("true", {}, 3), ("false", {}, 4), ("true", {"rebase": False}, 4), ("false", {"rebase": True}, 3)],
)
def test_pull_merges_or_rebases_as_told(pack, repo, colleague, configured, arguments, commits):
    repo.commit("Ours", {"c.txt": "c"})
    assert "have diverged" in pack.refused("pull")
    repo.git("config", "pull.rebase", configured)
    pack.call("pull", **arguments)
    assert len(repo.subjects()) == commits


def test_a_remote_that_wants_a_password_fails_without_asking(pack, repo, tmp_path):
    class Challenge(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    with WebServer(Challenge) as server:
        repo.git("remote", "add", "origin", f"{server.url}/r.git")
        repo.git("config", "remote.origin.proxy", "")
        repo.hook("askpass", f"touch '{tmp_path / 'asked'}'")
        repo.git("config", "core.askPass", repo.path / ".git/hooks/askpass")
        assert "prompts disabled" in pack.refused("fetch")
    assert not (tmp_path / "asked").exists()


@pytest.mark.parametrize("rebase", [False, True])
@pytest.mark.parametrize("hook", [".pre-commit-config.yaml", "ci/hooks/pre-push", ".vscode/settings.json"])
def test_auto_run_files_that_the_team_has_published_come_and_go(pack, repo, colleague, hook, rebase):
    repo.git("config", "core.hooksPath", "ci/hooks")
    repo.commit("Ours", {"c.txt": "c"})
    repo.git("branch", "older")
    colleague.commit("Check", {hook: "lint"})
    colleague.git("push")
    pack.call("pull", rebase=rebase)
    pack.call("switch", target="older")
    assert not (repo.path / hook).exists()
    pack.call("switch", target="main")
    assert repo.read(hook) == "lint"


@pytest.mark.parametrize("action", ["merge", "rebase"])
def test_an_old_branch_catches_up_with_a_published_dev_container(pack, repo, colleague, action):
    colleague.commit("Add a container", {".devcontainer/setup.sh": "install\n"})
    colleague.git("push")
    repo.git("pull")
    repo.git("switch", "-c", "old")
    repo.commit("Ours", {"c.txt": "c"})
    colleague.git("mv", ".devcontainer/setup.sh", ".devcontainer/on-create.sh")
    colleague.commit("Rename its script")
    colleague.git("push")
    pack.call("fetch")
    pack.call("integrate", action=action, revision="origin/main")
    assert repo.read(".devcontainer/on-create.sh") == "install\n"
    pack.call("switch", target="main")
    assert repo.read(".devcontainer/setup.sh") == "install\n"


def test_a_fork_catches_up_with_the_remote_named_upstream(pack, repo, colleague):
    colleague.commit("Check", {".husky/pre-push": "lint"})
    for name in ("stranger", "upstream"):
        repo.git("remote", "add", name, colleague.path)
    pack.call("fetch", remote="stranger")
    assert "needs the user's approval" in pack.refused("integrate", action="rebase", revision="stranger/main")
    pack.call("fetch", remote="upstream")
    pack.call("integrate", action="rebase", revision="upstream/main")
    assert repo.read(".husky/pre-push") == "lint"


def test_a_hook_that_only_a_merge_commit_holds_is_not_published(pack, repo, remote):
    repo.commit_on("side", {"b.txt": "b"})
    repo.git("switch", "-c", "merged")
    repo.git("merge", "--no-ff", "--no-commit", "side")
    repo.commit("Merge", {".husky/pre-push": "ours"})
    repo.git("switch", "main")
    assert "needs the user's approval" in pack.refused("switch", target="merged")


def test_a_pull_that_brought_a_hook_can_be_aborted(pack, repo, colleague):
    repo.commit("Ours", {"b.txt": "clash"})
    colleague.commit("Check", {".husky/pre-push": "lint"})
    colleague.git("push")
    for rebase in (False, True):
        assert "both added: b.txt" in pack.refused("pull", rebase=rebase)
        pack.call("integrate", action="abort")
        assert not (repo.path / ".husky").exists()


def test_a_hook_that_is_pushed_to_a_branch_under_review_needs_approval(pack, repo, colleague):
    colleague.git("switch", "-c", "proposal")
    colleague.git("push", "-u", "origin", "proposal")
    pack.call("fetch")
    pack.call("switch", target="proposal")
    colleague.commit("Check", {".husky/post-merge": "theirs"})
    colleague.git("push")
    assert "needs the user's approval" in pack.refused("pull")
    assert not (repo.path / ".husky").exists()


def test_other_hooks_need_approval_and_the_hosts_config_stays_out(pack, repo, colleague):
    repo.commit_on("local", {".husky/post-checkout": "ours"})
    colleague.commit_on("unreviewed", {".husky/post-checkout": "theirs"})
    colleague.commit("Configure", {"mcp.toml": "", ".mcp.json": "{}"})
    colleague.git("push", "--all")
    assert "would rewrite mcp.toml" in pack.refused("pull")
    for branch in ("local", "origin/unreviewed"):
        assert "needs the user's approval" in pack.refused("switch", target=branch)
        assert "needs the user's approval" in pack.refused("integrate", action="merge", revision=branch)


@pytest.mark.parametrize("rebase", [False, True])
def test_our_edit_does_not_follow_a_file_that_became_a_hook(pack, repo, colleague, rebase):
    (colleague.path / ".husky").mkdir()
    colleague.git("mv", "a.txt", ".husky/post-merge")
    colleague.commit("Make it a hook")
    colleague.git("push")
    repo.commit("Ours", {"a.txt": "one\nours\n"})
    assert "would rewrite .husky/post-merge" in pack.refused("pull", rebase=rebase)


def test_a_pull_with_nothing_to_bring_is_not_refused(pack, repo, remote):
    repo.commit("Configure", {"mcp.toml": "# ours"})
    assert "up to date" in pack.call("pull", rebase=True)
