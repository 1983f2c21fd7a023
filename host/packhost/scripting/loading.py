"""Imports a script, and finds what it has to serve."""

import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

from mcp.server import Server
from mcp.server.mcpserver import MCPServer

from packhost.errors import PackhostError

_USUAL_NAMES = ("mcp", "server", "app")


def load_server(file: Path) -> Any:
    """The server that the script defines, or else an `MCPServer` of its functions."""
    with _runs_intercepted(file) as run:
        module = _import(file)
    kinds = (MCPServer, Server, *_fastmcp_class())
    servers = {name: value for name, value in vars(module).items() if isinstance(value, kinds)}
    distinct = list({id(server): server for server in servers.values()}.values())
    if chosen := run or (distinct if len(distinct) == 1 else [servers[n] for n in _USUAL_NAMES if n in servers]):
        return chosen[0]
    if servers:
        raise PackhostError(f"{file} defines the servers {', '.join(servers)}. Name the one to serve `server`.")

    server: MCPServer[Any] = MCPServer(file.stem, instructions=inspect.getdoc(module), log_level="WARNING")
    if not (functions := _public_typed_functions(module)):
        raise PackhostError(f"{file} defines no server, and no public function with type annotations.")
    for name, function in functions.items():
        server.add_tool(function, name=name)
    return server


def _import(file: Path) -> ModuleType:
    # Not under its own name, which may be that of a module it imports, such as "git" or "time".
    loader = SourceFileLoader("packhost_script", str(file))
    module = ModuleType(loader.name)
    module.__file__ = loader.path
    sys.modules[loader.name] = module
    sys.path.insert(0, str(file.parent))
    try:
        # From the source, since cached bytecode can miss an edit made within the same second.
        exec(loader.source_to_code(file.read_bytes(), loader.path), vars(module))
    except ModuleNotFoundError as error:
        raise PackhostError(f"{file} needs a package: {error}. Install it into {sys.prefix}.") from None
    except Exception as error:
        from_script = error.__traceback__.tb_next if error.__traceback__ else None
        raise PackhostError("".join(traceback.format_exception(type(error), error, from_script))) from None
    return module


@contextmanager
def _runs_intercepted(file: Path) -> Iterator[list[Any]]:
    """Many scripts end in a bare `server.run()`. This notes the server, and does not start it."""
    if re.search(rb"(from|import) fastmcp", file.read_bytes()) and importlib.util.find_spec("fastmcp"):
        importlib.import_module("fastmcp")
    run: list[Any] = []
    with ExitStack() as patches:
        for kind in (MCPServer, *_fastmcp_class()):
            patches.enter_context(patch.object(kind, "run", lambda server, *_, **__: run.append(server)))
        yield run


def _fastmcp_class() -> list[type]:
    return [sys.modules["fastmcp"].FastMCP] if "fastmcp" in sys.modules else []


def _public_typed_functions(module: ModuleType) -> dict[str, Callable[..., Any]]:
    public = getattr(module, "__all__", None) or [n for n in vars(module) if not n.startswith("_") and n != "main"]
    return {
        name: function
        for name in public
        if callable(function := getattr(module, name))
        and inspect.isfunction(inspect.unwrap(function))
        and function.__module__ == module.__name__
        and _is_typed(inspect.signature(function))
    }


def _is_typed(signature: inspect.Signature) -> bool:
    annotations = [parameter.annotation for parameter in signature.parameters.values()]
    return all(annotation is not signature.empty for annotation in annotations or [signature.return_annotation])
