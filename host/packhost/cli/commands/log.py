import json
import re
import statistics
from argparse import Namespace
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

from packhost import Json, Session
from packhost.cli.console import format_table
from packhost.errors import ConfigError
from packhost.escape import escape_unseen
from packhost.manage.activity import PERMITTED, CallFilter, LoggedCall
from packhost.state import call_log

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def run_log(options: Namespace, session: Session) -> int:
    wanted = _filter(options)
    if options.summary:
        rows = _summarise(record for record in call_log.read() if record and wanted(record))
        cells = [[escape_unseen(str(value)) for value in row.values()] for row in rows]
        heading = ("TOOL", "CALLS", "ERRORS", "REFUSED", "MEDIAN MS", "LONGEST MS")
        print(json.dumps(rows, indent=2) if options.json else format_table(heading, cells))
        return 0

    unshown: deque[Json] = deque(maxlen=max(options.limit, 0) or None)
    for record in call_log.read(follow=options.follow):
        if record is None:
            _show(unshown, as_json=options.json)
            unshown = deque()
        elif wanted(record):
            unshown.append(record)
    _show(unshown, as_json=options.json)
    return 0


def _filter(options: Namespace) -> Callable[[Json], bool]:
    texts = {key: getattr(options, key) or "" for key in ("tool", "pack", "caller", "decision", "outcome")}
    wanted = CallFilter(**texts, since=_parse_time(options.since).timestamp() if options.since else 0)
    takes_all = wanted == CallFilter()
    return lambda record: takes_all or wanted.matches(LoggedCall.of(record))


def _parse_time(text: str) -> datetime:
    try:
        if ago := re.fullmatch(r"(\d+)([smhd])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ConfigError(
            f'--since takes an age such as 10m, 2h or 7d, or a date such as 2027-01-31, not "{text}".'
        ) from None


def _show(records: Iterable[Json], *, as_json: bool) -> None:
    for record in records:
        if as_json:
            line = json.dumps(record)
        else:
            time = datetime.fromisoformat(record["time"]).astimezone().strftime("%Y-%m-%d %H:%M:%S")
            decision, outcome = record["decision"], record["outcome"]
            ending = outcome if decision == "allowed" else f"{decision}, {outcome}"
            who = f"{record['caller']} ({record['client']})" if record["client"] else record["caller"]
            arguments = json.dumps(record["arguments"], ensure_ascii=False)
            line = f"{time}  {record['tool']:<24} {ending:<8} {record['ms']:>8} ms  {who}  {arguments}"
            if message := record.get("error"):  # Records from before this field was added lack it.
                line += f"  -> {' '.join(message.split())}"
        # Callers choose much of this text, and must not be able to move the cursor or forge a line.
        print(escape_unseen(line), flush=True)


def _summarise(records: Iterable[Json]) -> list[Json]:
    by_tool: dict[str, list[tuple[float, bool, bool]]] = defaultdict(list)
    for record in records:
        refused = record["decision"] not in PERMITTED
        name = record["tool"] if record["method"] != "resources/read" else f"{record['pack']} resources"
        by_tool[name].append((record["ms"], record["outcome"] == "error" and not refused, refused))
    rows = []
    for tool, calls in sorted(by_tool.items(), key=lambda item: -len(item[1])):
        times, errors, refusals = zip(*calls, strict=True)
        counts = {"tool": tool, "calls": len(calls), "errors": sum(errors), "refused": sum(refusals)}
        rows.append(counts | {"median_ms": round(statistics.median(times), 1), "longest_ms": max(times)})
    return rows
