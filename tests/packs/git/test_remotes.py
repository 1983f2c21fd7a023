import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.packs.git.folders import Folder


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
    assert "set rebase" in pack.refused("pull")
    repo.git("config", "pull.rebase", configured)
    pack.call("pull", **arguments)
    assert len(repo.subjects()) == commits


def test_a_remote_that_wants_a_password_fails_without_asking(pack, repo, tmp_path):
    class Challenge(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Challenge) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            repo.git("remote", "add", "origin", f"http://127.0.0.1:{server.server_port}/r.git")
            repo.git("config", "remote.origin.proxy", "")
            repo.hook("askpass", f"touch '{tmp_path / 'asked'}'")
            repo.git("config", "core.askPass", repo.path / ".git/hooks/askpass")
            assert "prompts disabled" in pack.refused("fetch")
        finally:
            server.shutdown()
    assert not (tmp_path / "asked").exists()
