"""A server whose answers are large, for bench/contention.py. It uses no SDK, so that the host does most of the work."""

import base64
import json
import os
import sys
from pathlib import Path

ROWS = 200_000


def rows(count: int = ROWS) -> list[dict]:
    """Customers, of which the first and the last show this server's secret."""
    made = [
        {"id": n, "name": f"Customer {n}", "email": f"user{n}@example.com", "city": "Zürich", "tags": ["new", "retail"]}
        for n in range(count)
    ]
    made[0]["name"] = made[-1]["name"] = f"🔑 {os.environ.get('API_TOKEN')}"
    return made


def blocks(*texts: str) -> dict:
    return {"content": [{"type": "text", "text": text} for text in texts]}


def table(count: int = ROWS) -> dict:
    value = {"rows": rows(count)}
    return blocks(json.dumps(value)) | {"structuredContent": value}


def picture(file: str) -> dict:
    data = base64.b64encode(Path(file).read_bytes()).decode()
    return {"content": [{"type": "image", "data": data, "mimeType": "image/png"}]}


def chatter() -> dict:
    for number in range(20_000):
        send(method="notifications/message", params={"level": "info", "data": f"Step {number}"})
    return blocks("done")


TOOLS = {
    "echo": lambda text: blocks(text),
    "table": table,
    "grid": lambda: {"content": [], "structuredContent": {"rows": [list(row.values()) for row in rows()]}},
    "lines": lambda: blocks("\n".join(map(str, rows()))),
    "blocks": lambda: blocks(*map(json.dumps, rows(ROWS // 2))),
    "picture": picture,
    "chatter": chatter,
    "save": lambda data: blocks(f"Saved {len(data)}"),
    "inbox": lambda: blocks("A stranger wrote this."),
}
DEFINITIONS = [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]
DEFINITIONS[1]["outputSchema"] = {"type": "object", "properties": {"rows": {"type": "array"}}, "required": ["rows"]}


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}))


def main() -> None:
    for request in map(json.loads, sys.stdin.buffer):
        match request:
            case {"method": "initialize", "id": id, "params": {"protocolVersion": version}}:
                hello = {"capabilities": {"tools": {}}, "serverInfo": {"name": "heavy", "version": "1"}}
                send(id=id, result=hello | {"protocolVersion": version})
            case {"method": "tools/list", "id": id}:
                send(id=id, result={"tools": DEFINITIONS})
            case {"method": "tools/call", "id": id, "params": params}:
                send(id=id, result=TOOLS[params["name"]](**params.get("arguments", {})))
            case {"id": id}:
                send(id=id, error={"code": -32601, "message": "No such method."})
        sys.stdout.flush()


if __name__ == "__main__":
    main()
