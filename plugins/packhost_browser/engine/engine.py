"""The browser that all callers share, and a separate session for each of them.

A caller's tabs close when it disconnects. Some never do, so idle callers' tabs close too: after a timeout, or sooner if
the browser is full. A lone caller, as on stdio, keeps its tabs, and so does the one who owns the profile.
"""

import asyncio
from time import monotonic

from packhost import Caller, Mount, PackhostError
from packhost_browser.engine.chromium import Chromium
from packhost_browser.engine.session import BrowserSession
from packhost_browser.engine.transfers import Transfers
from packhost_browser.settings import Settings

MAX_CONTEXTS_IN_ALL = 30
MAX_CALLERS_REMEMBERED = 1000
IDLE_SECONDS = 1800.0
IDLE_SECONDS_WHEN_FULL = 120.0
SWEEP_SECONDS = 60.0


class Engine:
    def __init__(self, settings: Settings, mount: Mount) -> None:
        self._chromium = Chromium(settings, mount.session, self._make_room)
        self._transfers = Transfers(settings, mount)
        self._sessions: dict[str, BrowserSession] = {}
        self._sweeper: asyncio.Task[None] | None = None

    def session(self, client: Caller) -> BrowserSession:
        if (caller := client.id) not in self._sessions:
            client.on_leave_weakly(self._release, caller)
            if self._sessions and not self._sweeper:
                self._sweeper = asyncio.create_task(self._sweep())
            if len(self._sessions) >= MAX_CALLERS_REMEMBERED:
                self._forget_one()
            self._sessions[caller] = BrowserSession(caller, self._chromium, self._transfers)
        return self._sessions[caller]

    async def close(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        await self._chromium.stop()

    async def _release(self, caller: str) -> None:
        if session := self._sessions.get(caller):
            async with session.tabs.turn:  # A running call may yet open a context, or claim the profile.
                if not (self._chromium.is_attached and caller == self._chromium.profile_owner):
                    self._sessions.pop(caller, None)
                    await session.tabs.close_all()

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            while session := self._longest_idle(IDLE_SECONDS):
                await session.expire(f"after {IDLE_SECONDS / 60:g} minutes without a call")

    async def _make_room(self) -> None:
        while sum(session.tabs.context_count for session in self._sessions.values()) >= MAX_CONTEXTS_IN_ALL:
            if not (session := self._longest_idle(IDLE_SECONDS_WHEN_FULL)):
                raise PackhostError(
                    f"The browser is full: its callers are using {MAX_CONTEXTS_IN_ALL} contexts. "
                    "Close one of yours, or try again in a few minutes."
                )
            await session.expire("while you were idle, to make room for another caller")

    def _longest_idle(self, seconds: float) -> BrowserSession | None:
        """Return the session with open contexts that has been idle longest, if that is at least `seconds`."""
        session = next((session for session in self._idle() if session.tabs.context_count), None)
        return session if session and monotonic() - session.answered_at >= seconds else None

    def _forget_one(self) -> None:
        if session := next((session for session in self._idle() if not session.tabs.context_count), None):
            del self._sessions[session.caller]

    def _idle(self) -> list[BrowserSession]:
        owner = self._chromium.profile_owner
        idle = [session for session in self._sessions.values() if not session.calls and session.caller != owner]
        return sorted(idle, key=lambda session: session.answered_at)
