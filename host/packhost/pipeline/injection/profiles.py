"""Works out what a call may read and do, from its tool's annotations, its pack's labels and the config."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from packhost.calls import Json
from packhost.labels import Labels
from packhost.packs.pack import Pack
from packhost.pipeline.injection.destinations import Role
from packhost.secrets.detect import words_of

_READING_VERBS = frozenset({"get", "list", "read", "search", "find", "fetch", "lookup", "query", "view"})
_SENDING_WORDS = frozenset(
    {"send", "post", "publish", "share", "forward", "reply", "invite", "notify", "upload", "push", "transfer", "pay"}
    | {"mail", "email", "message", "sms", "dm", "comment", "issue", "payment", "transaction"}
)


@dataclass(frozen=True, slots=True)
class Profile:
    untrusted: bool
    private: bool
    vouches: bool
    """Whether a destination in its result needs no question."""
    only_reads: bool
    stores: bool
    """Whether it keeps the model's text where a later call may read it back."""
    irreversible: bool | str
    roles: frozenset[Role]
    """The kinds of argument that name a destination."""
    named: tuple[str, ...]
    """The arguments that its pack says are destinations."""
    is_consequential: bool
    """Whether it reaches outside, or makes a change that is not known to be undoable."""


def profile_of(tool: str | None, pack: Pack) -> Profile:
    """Return the profile of a tool or, with None, that of the pack's resources and prompts."""
    hints = (pack.tool(tool).get("annotations") or {}) if tool else _hints_of_reading(pack)
    labels, words = _labels_of(tool, pack), words_of(tool or "")
    read_only, open_world = hints.get("readOnlyHint"), hints.get("openWorldHint")
    destructive = read_only is not True and hints.get("destructiveHint") is True
    writes = read_only is False or destructive
    only_reads = read_only is True or (not writes and not _READING_VERBS.isdisjoint(words[:1]) and "and" not in words)

    by_hints = open_world is True if pack.source.in_process else open_world is not False
    untrusted = _is_untrusted(tool, pack, by_default=by_hints if labels.untrusted is None else labels.untrusted)
    is_outward = open_world is not False and (labels.destinations is None or bool(labels.destinations))
    if not is_outward:
        roles = {Role.RECIPIENT} if writes and labels.destinations is None else set()
    elif only_reads:
        roles = {Role.PLACE}
    else:
        roles = set(Role) - ({Role.POSSIBLE} if _SENDING_WORDS.isdisjoint(words) else set())
    # An installed tool that may do anything, such as a shell, may write files too.
    stores = writes and (open_world is False or (destructive and pack.source.in_process))
    return Profile(
        untrusted=untrusted,
        private=labels.private,
        vouches=labels.vouches and not untrusted and not writes,
        only_reads=only_reads,
        stores=stores if labels.stores is None else labels.stores,
        irreversible=destructive if labels.irreversible is None else labels.irreversible,
        roles=frozenset(roles),
        named=tuple(labels.destinations or ()),
        is_consequential=is_outward or (read_only is not True and labels.irreversible is None),
    )


def _is_untrusted(tool: str | None, pack: Pack, *, by_default: bool) -> bool:
    rules, names = pack.table.rules, pack.listing.tools_by_name if pack.listing else {}
    if rules.untrusted is None:
        return by_default
    # Resources and prompts may show whatever the tools do.
    if any(tool is None or fnmatchcase(tool, pattern) for pattern in rules.untrusted):
        return True
    # A misspelt name must not make its tool trusted.
    unmatched = (rule for rule in rules.unmatched(names) if rule.key == "untrusted")
    return by_default and any(rule.is_mistake(pack.namespace, names) for rule in unmatched)


def _labels_of(tool: str | None, pack: Pack) -> Labels:
    """Return the labels under the first pattern that matches. Resources and prompts have those of `*`."""
    given = pack.listing.labels if pack.listing else {}
    return next((Labels(**labels) for pattern, labels in given.items() if fnmatchcase(tool or "", pattern)), Labels())


def _hints_of_reading(pack: Pack) -> Json:
    """Return annotations for a pack's resources and prompts, which reach as far as any of its tools."""
    tools = pack.listing.tools if pack.listing else []
    reach = {(tool.get("annotations") or {}).get("openWorldHint") for tool in tools}
    return {"readOnlyHint": True, "openWorldHint": True if True in reach else False if reach == {False} else None}
