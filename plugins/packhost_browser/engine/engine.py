"""One browser, shared by callers who share nothing else."""

from time import monotonic

from packhost import Mount
from packhost_browser.engine.chromium import Chromium
from packhost_browser.engine.session import Session
from packhost_browser.engine.transfers import Transfers
from packhost_browser.settings import Settings

ABANDONED_AFTER = 3600.0


class Engine:
    def __init__(self, settings: Settings, mount: Mount) -> None:
        self._chromium, self._transfers = Chromium(settings), Transfers(settings, mount)
        self._sessions: dict[str, Session] = {}

    async def session(self, caller: str) -> Session:
        if caller not in self._sessions:
            await self._clear_abandoned()
            self._sessions.setdefault(caller, Session(caller, self._chromium, self._transfers))
        return self._sessions[caller]

    async def close(self) -> None:
        await self._chromium.stop()

    async def _clear_abandoned(self) -> None:
        """Callers leave without a word, so each newcomer makes room."""
        for caller, session in list(self._sessions.items()):
            if monotonic() - session.called_at > ABANDONED_AFTER and caller != self._chromium.profile_owner:
                self._sessions.pop(caller, None)
                await session.tabs.close_all()
