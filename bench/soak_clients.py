"""The soak's clients, on stdio and HTTP. They use no SDK, which would hide a reply that comes twice."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from itertools import count
from pathlib import Path

import httpx2

from tests.support.wire import CLIENT, NEW, TIMEOUT, envelope

CAPABILITIES = {"roots": {"listChanged": True}, "elicitation": {"form": {}}}


class Client:
    """A client with a project open. Its `user` is given each question, and says whether to allow the call."""

    def __init__(self, era: str, project: Path) -> None:
        self.era, self.project = era, project
        self.user: Callable[[str], Awaitable[bool]]
        self._ids, self._replies, self._cancelled = count(1), {}, set()

    async def send(self, message: dict) -> None:
        raise NotImplementedError

    async def greet(self) -> None:
        if self.era == NEW:
            await self._request("server/discover", {})
        else:
            hello = {"protocolVersion": self.era, "capabilities": CAPABILITIES, "clientInfo": CLIENT}
            await self._request("initialize", hello)
            await self.send({"method": "notifications/initialized"})

    async def open_project(self, project: Path) -> None:
        self.project = project
        if self.era != NEW:
            await self.send({"method": "notifications/roots/list_changed"})

    async def call(self, tool: str, arguments: dict, project: Path) -> dict:
        """The result of a call that was made in this project, after any rounds of questions."""
        params = {"name": tool, "arguments": arguments}
        result = await self._request("tools/call", params)
        while result.get("resultType") == "input_required":
            questions = result.get("inputRequests", {})
            answers = {key: await self._answer(question, project) for key, question in questions.items()}
            retry = {"inputResponses": answers, "requestState": result["requestState"]}
            result = await self._request("tools/call", params | retry)
        return result

    async def receive(self, message: dict) -> None:
        if "method" in message:
            if "id" in message:
                await self.send({"id": message["id"], "result": await self._answer(message, self.project)})
        elif message["id"] in self._cancelled:  # Its reply was already on the way.
            self._cancelled.remove(message["id"])
        else:
            assert message["id"] in self._replies, f"Nobody waits for this reply: {message}"
            if not (waiting := self._replies.pop(message["id"])).cancelled():
                waiting.set_result(message)

    async def _request(self, method: str, params: dict) -> dict:
        id = next(self._ids)
        self._replies[id] = waiting = asyncio.get_running_loop().create_future()
        meta = {"_meta": envelope(CAPABILITIES)} if self.era == NEW else {}
        try:
            async with asyncio.timeout(TIMEOUT):
                await self.send({"id": id, "method": method, "params": params | meta})
                reply = await waiting
        except TimeoutError:
            raise AssertionError(f"The reply to {method} was lost: {params}") from None
        except asyncio.CancelledError:
            if self._replies.pop(id, None):
                self._cancelled.add(id)
                await self._cancel(id)
            raise
        assert "result" in reply, (params, reply)
        return reply["result"]

    async def _cancel(self, id: int) -> None:
        await self.send({"method": "notifications/cancelled", "params": {"requestId": id}})

    async def _answer(self, question: dict, project: Path) -> dict:
        if question["method"] == "roots/list":
            return {"roots": [{"uri": project.as_uri()}]}
        is_allowed = await self.user(question["params"]["message"])
        return {"action": "accept", "content": {}} if is_allowed else {"action": "decline"}


class StdioClient(Client):
    def __init__(self, era: str, project: Path, host: asyncio.subprocess.Process) -> None:
        super().__init__(era, project)
        self._host = host

    async def send(self, message: dict) -> None:
        self._host.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def read(self) -> None:
        """Take the host's messages until it ends."""
        async with asyncio.TaskGroup() as receiving:
            async for line in self._host.stdout:
                receiving.create_task(self.receive(json.loads(line)))


class HttpClient(Client):
    def __init__(self, era: str, project: Path, http: httpx2.AsyncClient, url: str, token: str) -> None:
        super().__init__(era, project)
        self._http, self._url = http, url
        self._headers = {"Authorization": f"Bearer {token}", "MCP-Protocol-Version": era}
        self._headers["Accept"] = "application/json, text/event-stream"

    async def send(self, message: dict) -> None:
        headers = self._headers
        if self.era == NEW:
            headers = headers | {"Mcp-Method": message["method"], "Mcp-Name": message["params"].get("name", "")}
        async with self._http.stream("POST", self._url, json={"jsonrpc": "2.0", **message}, headers=headers) as reply:
            assert reply.is_success, (message, await reply.aread())
            if session := reply.headers.get("Mcp-Session-Id"):
                self._headers["Mcp-Session-Id"] = session
            async for line in reply.aiter_lines():
                if (data := line.removeprefix("data: ")).startswith("{"):
                    await self.receive(json.loads(data))

    async def _cancel(self, id: int) -> None:
        if self.era != NEW:  # In that era, closing the stream has done it.
            await super()._cancel(id)
