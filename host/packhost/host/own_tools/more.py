"""The tool that reads the rest of a result that was cut."""

import re

from pydantic import Field

from packhost.calls import Caller, Json, text_result
from packhost.errors import PackhostError
from packhost.hints import READS
from packhost.host.host import Host
from packhost.host.own_tools.base import OwnTool
from packhost.pipeline.bounds import budget_for
from packhost.pipeline.cutting import NOTICE_ROOM, fitting_length, notice, size_of

DEFAULT_TOKENS = 10_000
CONTEXT = 150


class MoreTool(OwnTool):
    """Read on in a result that was cut, or search it for text, without running its tool again."""

    effect = READS
    id: str
    offset: int = Field(0, ge=0)
    query: str | None = Field(None, max_length=1000)

    async def run(self, host: Host, params: Json, caller: Caller) -> Json:
        text = host.stages.bounds.kept(caller, self.id)
        if self.offset >= len(text):
            raise PackhostError(f"The result has only {len(text)} characters.")
        room = budget_for(host.config.host.max_result_tokens or DEFAULT_TOKENS) - NOTICE_ROOM
        if self.query:
            return text_result(self._matches(text, self.query, room))
        end = self.offset + fitting_length(text, room, self.offset)
        result = text_result(text[self.offset : end])
        if end < len(text):
            result["content"].append({"type": "text", "text": notice(self.id, end, len(text))})
        return result

    def _matches(self, text: str, query: str, room: int) -> str:
        pattern, position, lines = re.compile(re.escape(query), re.IGNORECASE), self.offset, list[str]()
        while match := pattern.search(text, position):
            earliest = max(match.start() - CONTEXT, 0)
            start = text.rfind("\n", earliest, match.start()) + 1 or earliest
            rest = text[match.end() : match.end() + CONTEXT].partition("\n")[0]
            line = f"offset {start}: {text[start : match.end()]}{rest}"
            if (room := room - size_of(line) - 1) < 0 and lines:
                return "\n".join([*lines, f"[More matches: repeat with offset={match.start()}.]"])
            lines.append(line)
            position = match.end() + len(rest)
        return "\n".join(lines) or f'"{query}" does not occur in the result.'
