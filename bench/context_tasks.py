"""Ten everyday tasks, each scripted as a competent model would do it on our tools and on the peers'.

A script knows only its request and the replies that it has had, which `Chat.call` checks. It takes the cheapest sure
way that its tools offer, and where both sides offer the same way, both take it. One check judges both outcomes.
"""

import re
from pathlib import Path

from bench.context_chat import Chat
from bench.context_material import FAILURE
from bench.git import git
from tests.plugins.browser.site import ref

HERE = {"repo_path": "."}
"""The shortest way to tell mcp-server-git which repository is meant."""


class Task:
    name: str
    request: str
    """What the user asks. `{site}` stands for the web site's address."""

    def with_ours(self, chat: Chat) -> None:
        raise NotImplementedError

    def with_theirs(self, chat: Chat) -> None:
        raise NotImplementedError

    def is_done(self, shown: str, folder: Path) -> bool:
        """Whether the model has been shown the answer, or the files in this folder are as the user wanted."""
        raise NotImplementedError


def first(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.MULTILINE)
    assert found, f"No {pattern} in: {text[:2000]}"
    return found[1]


class LookAround(Task):
    name = "files: get to know a project"
    request = "What is this project, and what is in each of its top folders?"

    def with_ours(self, chat):
        chat.call("fs_read", path=first(r"(README\S*)", chat.call("fs_list", depth=2)))

    def with_theirs(self, chat):
        # directory_tree has no depth, and costs several times as much.
        top = chat.call("fs.list_directory", path=".")
        for folder in re.findall(r"\[DIR\] (\w+)", top):
            chat.call("fs.list_directory", path=folder)
        chat.call("fs.read_text_file", path=first(r"(README\S*)", top))

    def is_done(self, shown, folder):
        names = [path.name for top in ("bin", "lib") for path in (folder / "project" / top).iterdir()]
        return all(text in shown for text in [*names, "a JavaScript package manager"])


class ReadLog(Task):
    name = "files: see why a build failed"
    request = "Why did the build fail? It writes to build.log."

    def with_ours(self, chat):
        chat.call("fs_read", path="build.log", tail=30)

    def with_theirs(self, chat):
        chat.call("fs.read_text_file", path="build.log", tail=30)

    def is_done(self, shown, folder):
        return FAILURE in shown


class Rename(Task):
    name = "files: rename a function"
    request = "Rename our formatWithOptions to formatLine. It is only used within lib/utils."

    def with_ours(self, chat):
        found = chat.call("fs_grep", pattern="formatWithOptions", path="lib/utils")
        lines = re.findall(r"(?m)^(\S+?):\d+:(.*)", found)
        for path in dict(lines):
            edits = self._edits([line for file, line in lines if file == path])
            chat.call("fs_edit", path=path, edits=[{"old": old, "new": new} for old, new in edits])

    def with_theirs(self, chat):
        # search_files matches only names, so the one way to find every use is to read the files.
        names = re.findall(r"\[FILE\] (\S+\.js)", chat.call("fs.list_directory", path="lib/utils"))
        files = chat.call("fs.read_multiple_files", paths=[f"lib/utils/{name}" for name in names])
        for file in files.split("\n---\n"):
            path, _, text = file.partition(":\n")
            if edits := self._edits(text.splitlines()):
                chat.call("fs.edit_file", path=path, edits=[{"oldText": old, "newText": new} for old, new in edits])

    def is_done(self, shown, folder):
        code = "".join(file.read_text(encoding="utf-8") for file in (folder / "project/lib/utils").glob("*.js"))
        return (code.count("formatLine"), code.count("formatWithOptions")) == (6, 1)

    def _edits(self, lines: list[str]) -> list[tuple[str, str]]:
        """Node has a function of the same name, whose import must stay."""
        uses = [line.strip() for line in lines if "formatWithOptions" in line and "node:util" not in line]
        return [(line, line.replace("formatWithOptions", "formatLine")) for line in uses]


class Commit(Task):
    name = "git: review and commit"
    request = "Look over the changes in the working tree, and commit them."

    def with_ours(self, chat):
        chat.call("git_status")
        chat.call("git_diff")
        chat.call("git_add", paths=["."])
        chat.call("git_commit", message="Rename formatWithOptions to formatLine")

    def with_theirs(self, chat):
        chat.call("git.git_status", **HERE)
        chat.call("git.git_diff_unstaged", **HERE)
        chat.call("git.git_add", files=["."], **HERE)
        chat.call("git.git_commit", message="Rename formatWithOptions to formatLine", **HERE)

    def is_done(self, shown, folder):
        project = folder / "project"
        is_committed = "3 files changed" in git(project, "show", "--stat") and not git(project, "status", "--short")
        return is_committed and "+module.exports = { formatLine }" in shown


class FindCommit(Task):
    name = "git: explain a recent commit"
    request = "What did the recent commit about the exit-handler change?"

    def with_ours(self, chat):
        log = chat.call("git_log", text="exit-handler")
        chat.call("git_show", revision=first(r"^commit (\w{7})", log))

    def with_theirs(self, chat):
        log = chat.call("git.git_log", **HERE)
        chat.call("git.git_show", revision=first(r"^Commit: (\w{7}).*\n.*\n.*\nMessage: .*exit-handler", log), **HERE)

    def is_done(self, shown, folder):
        diff = git(folder / "project", "show", "--format=", ":/exit-handler")
        changed = re.findall(r"(?m)^[+-] .*", diff)
        return bool(changed) and all(line in shown for line in changed)


class FixOnBranch(Task):
    name = "files, git: a fix on a branch"
    request = "On a new branch, make WEEKLY in lib/cli/update-notifier.js five days, and commit that."
    PATH, MESSAGE = "lib/cli/update-notifier.js", "Check for updates every five days"

    def with_ours(self, chat):
        chat.call("git_switch", target="five-days", create=True)
        old = first(r"(WEEKLY = .*)", chat.call("fs_grep", pattern="WEEKLY", path=self.PATH))
        chat.call("fs_edit", path=self.PATH, edits=[{"old": old, "new": old.replace("7", "5")}])
        chat.call("git_add", paths=[self.PATH])
        chat.call("git_commit", message=self.MESSAGE)

    def with_theirs(self, chat):
        chat.call("git.git_create_branch", branch_name="five-days", **HERE)
        chat.call("git.git_checkout", branch_name="five-days", **HERE)
        # A constant is likely to be near the top.
        old = first(r"(WEEKLY = .*)", chat.call("fs.read_text_file", path=self.PATH, head=40))
        chat.call("fs.edit_file", path=self.PATH, edits=[{"oldText": old, "newText": old.replace("7", "5")}])
        chat.call("git.git_add", files=[self.PATH], **HERE)
        chat.call("git.git_commit", message=self.MESSAGE, **HERE)

    def is_done(self, shown, folder):
        return "+const WEEKLY = DAILY * 5" in git(folder / "project", "diff", "main..five-days")


class AskNotes(Task):
    name = "notes: answer a question"
    request = "What do my notes say about making a peer dependency optional?"
    QUERY = "optional peer dependency"

    def with_ours(self, chat):
        hits = chat.call("notes_search", query=self.QUERY)
        if "package-json" not in hits:
            hits = chat.call("notes_search", query=self.QUERY, offset=int(first(r"offset=(\d+)", hits)))
        id = first(r"^(\S*package-json):", hits)
        outline = chat.call("notes_read", id=id, outline=True)
        chat.call("notes_read", id=id, section=first(r"(peer\w+Meta)", outline))

    def with_theirs(self, chat):
        hits = chat.call("vault.search_notes", query=self.QUERY, limit=10)
        if "package-json" not in hits:
            hits = chat.call("vault.search_notes", query=self.QUERY, limit=20)
        path = first(r'"p":"([^"]*package-json\.md)"', hits)
        outline = chat.call("vault.get_note_outline", path=path)
        start, following = re.findall(r'"line":(\d+)', first(r"(peer\w+Meta.*)", outline))[:2]
        chat.call("vault.read_note_lines", path=path, startLine=int(start), endLine=int(following) - 1)

    def is_done(self, shown, folder):
        return "dependencies to be marked as optional" in shown


class UpdateNote(Task):
    name = "notes: update a meeting's note"
    request = "In the note of the release meeting, tick off the changelog and set the status to shipped."

    def with_ours(self, chat):
        id = first(r"^(.*Release meeting):", chat.call("notes_search", query="release meeting", limit=3))
        chat.call("notes_tick", id=id, task=first(r"\[ \] (.*changelog.*)", chat.call("notes_read", id=id)))
        chat.call("notes_set_properties", id=id, values={"status": "shipped"})

    def with_theirs(self, chat):
        hits = chat.call("vault.search_notes", query="release meeting", limit=3)
        path = first(r'"p":"([^"]*Release meeting\.md)"', hits)
        old = first(r"(\[ \] [\w ]*changelog)", chat.call("vault.read_note", path=path))
        chat.call("vault.patch_note", path=path, oldString=old, newString=old.replace("[ ]", "[x]"))
        chat.call("vault.update_frontmatter", path=path, frontmatter={"status": "shipped"})

    def is_done(self, shown, folder):
        note = (folder / "notes/meetings/Release meeting.md").read_text(encoding="utf-8")
        return all(text in note for text in ("status: shipped", "[x] Send the changelog", "[ ] Rotate", "Grace,"))


class LookUp(Task):
    name = "browser: look a fact up"
    request = "Which values does audit-level take? See {site}/npm-audit"

    def with_ours(self, chat):
        chat.call("browser_navigate", url=first(r"(http\S+)", chat.request), no_snapshot=True)
        # find shows a heading, but not the text under it.
        heading = ref(chat.call("browser_find", text="audit-level"), 'heading "audit-level"')
        chat.call("browser_evaluate", ref=heading, code="heading => heading.nextElementSibling.innerText")

    def with_theirs(self, chat):
        # The reply only points to a file with the snapshot, which the model need not read.
        chat.call("browser.browser_navigate", url=first(r"(http\S+)", chat.request))
        chat.call("browser.browser_find", text="audit-level")

    def is_done(self, shown, folder):
        return bool(re.search(r"Type: null, .*info.*low.*moderate.*high.*critical.*none", shown))


class SendForm(Task):
    name = "browser: send a form"
    request = (
        "Order for Ada Byron, ada@example.com, 1 Mill Lane, Kyoto, Japan, 555 0100. Accept the terms. {site}/order"
    )
    TEXTS = (
        ("Name", "Ada Byron"),
        ("Email", "ada@example.com"),
        ("Street", "1 Mill Lane"),
        ("City", "Kyoto"),
        ("Phone", "555 0100"),
    )
    FIELDS = (*(("textbox", *text) for text in TEXTS), ("combobox", "Country", "Japan"), ("checkbox", "Terms", "true"))

    def with_ours(self, chat):
        page = chat.call("browser_navigate", url=first(r"(http\S+)", chat.request))
        fields = [{"ref": ref(page, f'{role} "{name}"'), "value": value} for role, name, value in self.FIELDS]
        chat.call("browser_fill", fields=fields)
        chat.call("browser_click", ref=ref(page, 'button "Send"'))

    def with_theirs(self, chat):
        chat.call("browser.browser_navigate", url=first(r"(http\S+)", chat.request))
        page = chat.call("browser.browser_snapshot")
        fields = [
            {"target": ref(page, f'{role} "{name}"'), "name": name, "type": role, "value": value}
            for role, name, value in self.FIELDS
        ]
        chat.call("browser.browser_fill_form", fields=fields)
        # The new page's address and title show that the order went through.
        chat.call("browser.browser_click", target=ref(page, 'button "Send"'))

    def is_done(self, shown, folder):
        sent = "Name=Ada+Byron&Email=ada%40example.com&Street=1+Mill+Lane&City=Kyoto&Phone=555+0100&Country=Japan"
        return f"/thanks?{sent}&Terms=on" in shown and "Thanks" in shown


TASKS = [
    LookAround(),
    ReadLog(),
    Rename(),
    Commit(),
    FindCommit(),
    FixOnBranch(),
    AskNotes(),
    UpdateNote(),
    LookUp(),
    SendForm(),
]
"""In order, since one task commits what the one before it has changed."""
