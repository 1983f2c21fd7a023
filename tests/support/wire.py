"""A client that uses no SDK, so that tests see exactly what the real process writes."""

import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from itertools import count
from pathlib import Path

import psutil

OLD, NEW = "2025-11-25", "2026-07-28"
PACKHOST = [sys.executable, "-P", "-m", "packhost"]
TIMEOUT = 60


CLIENT = {"name": "tests", "version": "1"}


def envelope(capabilities=None, **more):
    """The `_meta` that introduces a client in each request of 2026-07-28."""
    meta = {"protocolVersion": NEW, "clientCapabilities": capabilities or {}, **more}
    return {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}


class Log:
    """A scratch file for a process's stderr, which a test can read while the process writes."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.file = Path(self._folder.name, "stderr").open("ab")  # noqa: SIM115

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def read(self):
        return Path(self.file.name).read_text(encoding="utf-8", errors="replace")

    def close(self):
        self.file.close()
        self._folder.cleanup()


class Wire:
    """One server process. Any line on its stdout that is not JSON fails the test."""

    def __init__(self, command, version=OLD, *, capabilities=None, answer=None, **popen):
        self.version, self.capabilities, self.answer = version, capabilities or {}, answer
        self.messages = []
        self._ids, self._arrived, self._writing, self._ended = count(1), threading.Condition(), threading.Lock(), False
        self._stderr = Log()
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **{"stderr": self._stderr.file} | popen
        )
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.leave()
        finally:
            self.process.kill()
            self._reader.join()
            self.process.stdout.close()
            self._stderr.close()

    def open(self):
        if self.version == NEW:
            self.greeting = self.result("server/discover")
        else:
            hello = {"protocolVersion": self.version, "capabilities": self.capabilities, "clientInfo": CLIENT}
            self.greeting = self.result("initialize", **hello)
            self.write({"method": "notifications/initialized"})
        return self

    def leave(self):
        """Close the connection as a client does, and return the exit status."""
        self.process.stdin.close()
        return self.process.wait(TIMEOUT)

    def stderr(self):
        return self._stderr.read()

    @property
    def pid(self):
        """The host's own id. On Windows, a virtual environment's python.exe only launches the interpreter."""
        started = psutil.Process(self.process.pid)
        launched = started.children() if sys.platform == "win32" else []
        return next((child for child in launched if child.cmdline()[1:] == started.cmdline()[1:]), started).pid

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def write(self, message):
        self.write_line(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def write_line(self, line):
        with self._writing:
            self.process.stdin.write(line + b"\n")
            self.process.stdin.flush()

    def send(self, method, /, **params):
        if self.version == NEW:
            params["_meta"] = envelope(self.capabilities) | params.get("_meta", {})
        id = next(self._ids)
        self.write({"id": id, "method": method, "params": params})
        return id

    def expect(self, matches):
        """Take the first message that matches, waiting for it if need be."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._ended or any(map(matches, self.messages)), TIMEOUT)
            found = next(filter(matches, self.messages), None)
            assert found, f"No such message among {str(self.messages)[:2000]}. Stderr: {self.stderr()[-3000:]}"
            self.messages.remove(found)
            return found

    def reply(self, id):
        return self.expect(lambda message: "method" not in message and message["id"] == id)

    def notification(self, method):
        return self.expect(lambda message: message.get("method") == f"notifications/{method}").get("params")

    def result(self, method, /, **params):
        reply = self.reply(self.send(method, **params))
        assert "result" in reply, reply
        return reply["result"]

    def error(self, method, /, **params):
        reply = self.reply(self.send(method, **params))
        assert "error" in reply, reply
        return reply["error"]

    def tools(self):
        return {tool["name"]: tool for tool in self.result("tools/list")["tools"]}

    def pack_tools(self):
        return [name for name in self.tools() if not name.startswith("host_")]

    def begin(self, tool, /, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def call(self, tool, /, **arguments):
        """The text of a call that must succeed."""
        result = self.result("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return text_of(result)

    def refused(self, tool, /, **arguments):
        """The text of a call that must fail."""
        result = self.result("tools/call", name=tool, arguments=arguments)
        assert result.get("isError"), result
        return text_of(result)

    def read(self, uri):
        return self.result("resources/read", uri=uri)["contents"][0]["text"]

    def listen(self, *uris):
        """Ask for list changes, and for updates to these resources, in the way of this era."""
        if self.version == NEW:
            wanted = dict.fromkeys(["toolsListChanged", "promptsListChanged", "resourcesListChanged"], True)
            self.send("subscriptions/listen", notifications=wanted | {"resourceSubscriptions": uris})
            self.notification("subscriptions/acknowledged")
        else:
            for uri in uris:
                self.result("resources/subscribe", uri=uri)

    def _read(self):
        try:
            for line in self.process.stdout:
                message = json.loads(line.decode())
                if self.answer and "method" in message and "id" in message:
                    self.write({"id": message["id"], "result": self.answer(message)})
                    continue
                with self._arrived:
                    self.messages.append(message)
                    self._arrived.notify_all()
        finally:
            with self._arrived:
                self._ended = True
                self._arrived.notify_all()


class Listening:
    """A real `packhost serve --http` on a free port of loopback."""

    def __init__(self, command, log, **popen):
        self.process, self._log = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=log.file, **popen), log
        found = eventually(lambda: re.search(r"Serving at (\S+)/mcp", self.stderr()) or self.process.poll())
        assert isinstance(found, re.Match), self.stderr()
        self.origin, self.url = found[1], f"{found[1]}/mcp"

    def stderr(self):
        return self._log.read()


def text_of(result):
    return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.02)
    return value


def is_gone(process):
    """A zombie counts, since a container may have no init to reap it."""
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
