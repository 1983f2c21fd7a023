"""What the screens share for as long as the page is served."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self
from weakref import WeakKeyDictionary

from packhost.calls import Json
from packhost.config.config import Config
from packhost.config.locate import nearest_project_config
from packhost.errors import InvalidValues, NotFound
from packhost.manage.activity import CallIndex
from packhost.manage.changes import Changes
from packhost.manage.hosts import host_statuses
from packhost.manage.store.search import Store
from packhost.projects import can_be_project
from packhost.realpath import real_path
from packhost.session import Session
from packhost.threads import run_in_thread, start_thread
from packhost.ui.operations import Operation, Operations
from packhost.ui.rendering import Templates
from packhost.ui.workspace import Workspace
from packhost.versions import json_digest

USER = "user"
"""The id of the workspace that holds for every project."""
CALLER = "local/page"
STATUS_AGE = 1.0
"""Seconds for which the running hosts' answers count as fresh."""
REFRESH_INTERVAL = 60.0
"""Seconds before a search tries the registry again. A fresh copy is left as it is."""


class Services:
    def __init__(self, session: Session, named: Path | None, csrf_token: str) -> None:
        self._session, self._named = replace(session, client=CALLER), named
        self.templates, self.operations = Templates(session.secrets, csrf_token), Operations()
        self.calls, self.changes = CallIndex(), Changes(self._session)
        self.projects: dict[str, Path] = {}
        """The projects that the user can choose, by their workspaces' ids. There are none under a named config."""
        self._closing = AsyncExitStack()
        self._workspaces: dict[str, Workspace] = {}
        self._stores: dict[str, tuple[Config, Store]] = {}
        self._refreshes = WeakKeyDictionary[Store, Operation]()
        self._statuses: list[Json] = []
        self._asking: asyncio.Task[None] | None = None
        self._asked_at = 0.0
        self.first_id = USER
        if session.project and not named:
            id = self.add_project(str(session.project))
            self.first_id = id if nearest_project_config(session) else USER

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        async with self._closing:
            self.statuses()
            await self.workspace(self.first_id)
            start_thread(self.calls.follow)
            yield self

    async def workspace(self, id: str) -> Workspace:
        """Return a workspace as its files now have it."""
        if id not in self._workspaces:
            self._workspaces[id] = Workspace(id, self._session_of(id), self._named, self._closing)
        await self._workspaces[id].catch_up()
        return self._workspaces[id]

    def add_project(self, folder: str) -> str:
        """Offer a folder as a project, and return the id of its workspace."""
        path = real_path(self._session.locate(folder))
        if not (path.is_dir() and can_be_project(path, self._session.environment)):
            problem = f"{path} is {'too broad to be a project' if path.is_dir() else 'not a folder'}."
            raise InvalidValues.of("folder", problem)
        return self._remember_project(path)

    async def store(self, workspace: Workspace) -> Store:
        """Return a workspace's store, whose index stays loaded until the config changes."""
        config = workspace.host.config
        if workspace.id not in self._stores or self._stores[workspace.id][0] is not config:
            self._stores[workspace.id] = config, await run_in_thread(Store, config)
        return self._stores[workspace.id][1]

    async def refreshing(self, store: Store) -> Operation:
        """Return the latest refresh of a store's local copy, and begin one if that was a while ago."""
        refresh = self._refreshes.get(store)
        if not refresh or (refresh.outcome != "running" and time.monotonic() - refresh.began > REFRESH_INTERVAL):
            refresh = Operation("Read the registry", "")
            refresh.start(lambda each: run_in_thread(lambda: each.show(*store.refresh(each.progress))))
            self._refreshes[store] = refresh
            await refresh.settled(0.1)
        return refresh

    def statuses(self) -> list[Json]:
        """Return the latest answers of the other hosts, and ask again in the background. A host may be slow."""
        if time.monotonic() - self._asked_at > STATUS_AGE and (not self._asking or self._asking.done()):
            self._asking = asyncio.create_task(self.ask_hosts())
        return self._statuses

    def clients(self) -> dict[str, Json]:
        """Return the clients of the other hosts, by their ids as callers."""
        return {client["caller"]: client for status in self.statuses() for client in status["clients"]}

    async def ask_hosts(self) -> None:
        self._asked_at = time.monotonic()
        self._statuses = await run_in_thread(host_statuses, except_pid=os.getpid())
        for project in () if self._named else filter(None, (status["project"] for status in self._statuses)):
            self._remember_project(Path(project))

    def _remember_project(self, path: Path) -> str:
        self.projects[id := json_digest(path)[:12]] = path
        return id

    def _session_of(self, id: str) -> Session:
        if id == USER:
            return self._session if self._named else replace(self._session, folder=Path.home(), project=None)
        if not (project := self.projects.get(id)):
            raise NotFound("There is no such project.")
        return replace(self._session, folder=project, project=project)
