"""Shows git's patches a page at a time."""

import re
from collections.abc import Sequence

from packhost_git.replies import bytes_needed, find_page
from packhost_git.repository import Repository

MAX_STAT_CHARACTERS = 7_000

# Whatever the user's config says, so that each file's patch opens with a header that names it.
_PLAIN = ["--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short", "--src-prefix=a/", "--dst-prefix=b/"]
_HEADER = b"diff --"


def patch(repo: Repository, command: Sequence[str], subject: Sequence[str], number: int, context: int = 3) -> str:
    """One page of `git diff` or `git show`. When there are several, the first opens with the stat."""
    data = repo.read(*command, *_PLAIN, f"--unified={context}", *subject, limit=bytes_needed(number))
    page = find_page(data, number, _HEADER)
    text = "".join(map(_decode, re.split(b"(?m)^(?=diff --)", data[page.start : page.end]))) + page.footer()
    if number == 1 and not page.is_last:
        return f"{_abridge(stat(repo, command, subject))}\n{text}"
    return text


def stat(repo: Repository, command: Sequence[str], subject: Sequence[str]) -> str:
    """Lines added, lines removed and name for each file, under a line of totals."""
    output = repo.read(*command, *_PLAIN, "--format=", "--numstat", "--shortstat", *subject)
    files, _, totals = output.decode(errors="replace").rstrip().rpartition("\n")
    return f"{totals.strip()}\n{files}\n" if totals else ""


def _abridge(stat: str) -> str:
    if len(stat) <= MAX_STAT_CHARACTERS:
        return stat
    shown = stat[:MAX_STAT_CHARACTERS].rpartition("\n")[0]
    return f"{shown}\n[For the other files, call again with stat=true.]\n"


def _decode(section: bytes) -> str:
    return section.decode(errors="replace")
