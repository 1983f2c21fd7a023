"""The jobs that callers have been given an id for, so that a later request can fetch the result or the questions."""

import asyncio
from functools import partial

from packhost import Caller, Json, NotFound
from packhost.bulk import is_large
from packhost.paging import json_size
from packhost.protocol.conversations import Job
from packhost.state.handles import HandleStore
from packhost.threads import run_in_thread

KEPT_SECONDS = 3600
KEPT_BYTES = 256 * 2**20
MAX_KEPT = 1000
MAX_RUNNING = 100
"""The most jobs that one caller may have running."""
MAX_RUNNING_IN_ALL = 1000


class Jobs:
    """The jobs whose id has been sent to the caller. Only finished jobs are evicted to make room."""

    def __init__(self) -> None:
        self._handles = HandleStore[Job](KEPT_SECONDS, KEPT_BYTES, Job.cancel)
        self._owners_of_running: dict[Job, str] = {}
        self._measuring: set[asyncio.Task[None]] = set()

    @property
    def any_running(self) -> bool:
        return bool(self._owners_of_running)

    def refusal(self, caller: Caller) -> str | None:
        """Return the reason why the caller may not start another job, or None if it may."""
        if list(self._owners_of_running.values()).count(caller.id) >= MAX_RUNNING:
            return f"{MAX_RUNNING} of your jobs are running. Wait for one, or cancel it."
        if len(self._owners_of_running) >= MAX_RUNNING_IN_ALL:
            return f"The host is running {MAX_RUNNING_IN_ALL} jobs. Try again later."
        return None

    def keep(self, caller: Caller, job: Job) -> str:
        id = self._handles.put(caller.id, job, size=0)
        self._owners_of_running[job] = caller.id
        job.work.add_done_callback(partial(self._note_end, id, job))
        return id

    def find(self, caller: Caller, id: str) -> Job:
        if not (job := self._handles.get(caller.id, id)):
            raise NotFound(f'There is no job "{id[:50]}". It may have expired.')
        return job

    def cancel_all(self) -> None:
        for job in self._owners_of_running:
            job.cancel()

    def _note_end(self, id: str, job: Job, work: "asyncio.Future[Json]") -> None:
        owner, result = self._owners_of_running.pop(job), {} if work.cancelled() or work.exception() else work.result()
        if is_large(result):
            self._measuring.add(task := asyncio.create_task(self._measure_in_thread(owner, id, result)))
            task.add_done_callback(self._measuring.discard)
        else:
            self._set_size(owner, id, json_size(result))

    async def _measure_in_thread(self, owner: str, id: str, result: Json) -> None:
        self._set_size(owner, id, await run_in_thread(json_size, result))

    def _set_size(self, owner: str, id: str, size: int) -> None:
        self._handles.resize(owner, id, max(size, KEPT_BYTES // MAX_KEPT))
