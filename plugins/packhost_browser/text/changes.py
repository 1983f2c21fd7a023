"""What differs between two snapshots of a page, found in linear time."""

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from operator import eq

from packhost.paging import clip
from packhost_browser.text.snapshot import Snapshot

MAX_GONE_SHOWN = 20


def describe_changes(old: Snapshot, new: Snapshot) -> str | None:
    """Describe what changed. Return None if the whole snapshot is clearer: most lines are new, or some moved."""
    old_keys, new_keys = old.keys, new.keys
    start, end = _shared_length(old_keys, new_keys), _shared_length(reversed(old_keys), reversed(new_keys))
    end = min(end, len(old_keys) - start, len(new_keys) - start)
    old_keys, new_keys = old_keys[start : len(old_keys) - end], new_keys[start : len(new_keys) - end]
    (added, kept_new), (removed, kept_old) = _split(new_keys, old_keys, start), _split(old_keys, new_keys, start)
    if 2 * len(added) > len(new.lines) or kept_old != kept_new:
        return None
    sections = []
    if added:
        parents = {parent for index in added if (parent := new.parents[index]) is not None}
        sections += ["New or changed:", new.render(sorted(added | parents))]
    if gone := _gone(old, removed, new):
        sections += ["Gone:", *(f"- {clip(text, 100)}" for text in gone[:MAX_GONE_SHOWN])]
        if len(gone) > MAX_GONE_SHOWN:
            sections.append(f"and {len(gone) - MAX_GONE_SHOWN} more")
    return "\n".join(sections)


def _shared_length(old: Iterable[str], new: Iterable[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, old, new)))


def _split(keys: list[str], others: list[str], start: int) -> tuple[set[int], list[str]]:
    """Return the indexes, counted from `start`, of the keys that `others` lacks, and then the keys that it has."""
    unmatched = Counter(key for key in others)  # Given a list, it would hold the GIL until it had counted them all.
    missing, kept = set(), []
    for index, key in enumerate(keys, start):
        if count := unmatched.get(key):
            unmatched[key] = count - 1
            kept.append(key)
        else:
            missing.add(index)
    return missing, kept


def _gone(old: Snapshot, removed: set[int], new: Snapshot) -> list[str]:
    """Return the top line of each removed subtree. An element that only changed does not count."""
    refs = {old.lines[index].ref for index in removed} - {""}
    staying = {ref for _, ref, _ in new.lines if ref in refs} if refs else refs
    gone = {index for index in removed if old.lines[index].ref not in staying}
    return [old.lines[index].text for index in sorted(gone) if old.parents[index] not in gone]
