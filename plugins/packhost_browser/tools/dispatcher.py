"""Runs each tool in its caller's session."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from packhost import Mount, current_caller
from packhost_browser.settings import Settings

if TYPE_CHECKING:
    from packhost_browser.engine import Engine

Tool = Callable[..., Awaitable[Any]]


class Dispatcher:
    def __init__(self, settings: Settings, mount: Mount) -> None:
        self._settings, self._mount = settings, mount
        self._engine: Engine | None = None

    def bind(self, tool: Tool) -> Tool:
        """The tool as a client sees it: without its first argument, the session."""

        async def bound(**arguments: Any) -> Any:
            session = await (await self._load_engine()).session(current_caller().id)
            return await session.serve(lambda: tool(session, **arguments))

        _, *parameters = inspect.signature(tool).parameters.values()
        bound.__name__, bound.__doc__ = tool.__name__.removesuffix("_"), tool.__doc__
        bound.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        vars(bound)["__signature__"] = inspect.Signature(parameters)
        return bound

    async def close(self) -> None:
        if self._engine:
            await self._engine.close()

    async def _load_engine(self) -> "Engine":
        if not self._engine:
            module = await asyncio.to_thread(import_module, "packhost_browser.engine")
            self._engine = self._engine or module.Engine(self._settings, self._mount)
        return self._engine
