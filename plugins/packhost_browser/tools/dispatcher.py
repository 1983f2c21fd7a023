"""Runs each tool in its caller's session."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from packhost import Json, Mount, current_caller
from packhost_browser.settings import Settings

if TYPE_CHECKING:
    from packhost_browser.engine import Engine

Tool = Callable[..., Awaitable[Any]]


class Dispatcher:
    def __init__(self, settings: Settings, mount: Mount) -> None:
        self._settings, self._mount = settings, mount
        self._engine: Engine | None = None

    def bind(self, tool: Tool, *, read_only: bool) -> Tool:
        """The tool as a client sees it: without its first argument, the session."""

        async def bound(**arguments: Any) -> Any:
            session = (await self._load_engine()).session(current_caller().id)
            return await session.serve(lambda: tool(session, **arguments), read_only=read_only)

        _, *parameters = map(_without_obvious_default, inspect.signature(tool).parameters.values())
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


def _without_obvious_default(parameter: inspect.Parameter) -> inspect.Parameter:
    """A flag is off and a part is the first unless given. Leaving that out of the schemas saves tokens."""
    if parameter.annotation not in (bool, int):
        return parameter
    return parameter.replace(annotation=Annotated[parameter.annotation, Field(json_schema_extra=_drop_default)])


def _drop_default(schema: Json) -> None:
    schema.pop("default", None)
