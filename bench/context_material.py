"""What the everyday tasks work on. Most is from a release of npm: its code, its Markdown manual and its HTML one."""

import shutil
from pathlib import Path

from bench.browser import FORM, MENU
from bench.git import git
from bench.harness import node_peer
from tests.plugins.browser.site import Site

RELEASE, EARLIER_RELEASE = "npm@10.9.2", "npm@10.8.2"
MEETING = """---
status: open
attendees: [Ada, Grace, Linus]
---
# Release meeting

We ship on Thursday if the audit is clean. Grace wants the changelog read by someone who did not write it.

## Actions

- [x] Freeze the main branch
- [ ] Send the changelog to Linus
- [ ] Rotate the publishing token
"""
LOG_LINES = 2000
FAILURE = "ENOSPC: no space left on device"


def files_of(release: str) -> Path:
    return node_peer(release).parent / "npm"


def make_project(project: Path) -> None:
    """A repository with a commit for each file that changed between two releases, and a failed build's log."""
    old, new = files_of(EARLIER_RELEASE), files_of(RELEASE)
    for folder in ("bin", "lib"):
        shutil.copytree(old / folder, project / folder)
    for name in ("package.json", "README.md", "LICENSE", "index.js"):
        shutil.copy(new / name, project)
    (project / ".gitignore").write_text("*.log\n")
    git(project, "init", "--initial-branch=main")
    for setting in ("user.name Ada", "user.email ada@example.com", "commit.gpgsign false", "core.autocrlf false"):
        git(project, "config", *setting.split())
    git(project, "add", ".")
    git(project, "commit", "-m", "Import npm")
    for file in sorted((new / "lib").rglob("*.js")):
        name = file.relative_to(new)
        if file.read_bytes() != (old / name).read_bytes():
            shutil.copy(file, project / name)
            git(project, "commit", "-am", f"Update {file.stem}\n\nThis takes the changes of {RELEASE}.")
    steps = [
        f"{number} http fetch GET 200 /package-{number} {number % 90}ms (cache miss)" for number in range(LOG_LINES)
    ]
    ending = [f"error {FAILURE}, write", *(f"verbose stack at step {number}" for number in range(8)), "verbose exit 1"]
    (project / "build.log").write_text("\n".join([*steps, *ending, ""]))


def make_vault(vault: Path) -> None:
    shutil.copytree(files_of(RELEASE) / "docs/content", vault)
    (vault / "meetings").mkdir()
    (vault / "meetings/Release meeting.md").write_text(MEETING)


def publish(site: Site) -> None:
    site.add((files_of(RELEASE) / "docs/output/commands/npm-audit.html").read_bytes(), "/npm-audit")
    site.add(FORM, "/order")
    site.add(f"<title>Thanks</title>{MENU}<main><h1>Thank you</h1></main>", "/thanks")
