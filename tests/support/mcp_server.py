"""A scripted MCP server on loopback.

Its wire format is that of https://modelcontextprotocol.io/specification/2025-11-25: "Lifecycle", "Transports"
(Streamable HTTP), "Tools" and "Pagination".
"""

import json
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

from tests.support.loopback import LoopbackServer


def says(text):
    return {"content": [{"type": "text", "text": text}]}


class ScriptedMcpServer(LoopbackServer):
    """`tools` maps a name to its input schema. `answer(name, arguments)` gives a result, or {"error": …}."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.tools, self.answer = {"look": {"type": "object"}}, lambda name, arguments: says("seen")
        self.page_size, self.streams, self.required_headers = 100, False, {}
        self.requests, self.session = [], None
        self.extras = {}  # more fields of a tool, by its name
        self.oauth = None  # an OAuthServer whose tokens it requires
        self.serve_in_background()

    def count(self, method):
        return sum(request.method == method for request in self.requests)

    def outcome(self, method, params):
        if method == "initialize":
            self.session = f"session-{self.count(method)}"
            info = {"name": "scripted", "version": "1"}
            return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
        if method == "tools/list":
            end = (start := int(params.get("cursor", 0))) + self.page_size
            tools = [{"name": name, "inputSchema": schema} for name, schema in self.tools.items()]
            tools = [tool | self.extras.get(tool["name"], {}) for tool in tools]
            return {"tools": tools[start:end], **({"nextCursor": str(end)} if end < len(tools) else {})}
        if method == "tools/call":
            return self.answer(params["name"], params.get("arguments"))
        return {"error": {"code": -32601, "message": "Method not found"}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, message = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if any(self.headers[name] != value for name, value in server.required_headers.items()):
            return self._send(401)
        if server.oauth and not server.oauth.accepts(self.headers["Authorization"]):
            return self._send(
                401, {"WWW-Authenticate": f'Bearer resource_metadata="{server.url}/about", scope="tools"'}
            )
        if self.headers["Mcp-Session-Id"] not in (None, server.session):
            return self._send(404)
        server.requests.append(SimpleNamespace(method=message["method"], params=message.get("params") or {}))
        if "id" not in message:
            return self._send(202)
        outcome = server.outcome(message["method"], message.get("params") or {})
        body = json.dumps(
            {"jsonrpc": "2.0", "id": message["id"], **(outcome if "error" in outcome else {"result": outcome})}
        )
        headers = {"Mcp-Session-Id": server.session} if message["method"] == "initialize" else {}
        if server.streams:
            return self._send(200, headers | {"Content-Type": "text/event-stream"}, f"event: message\ndata: {body}\n\n")
        return self._send(200, headers | {"Content-Type": "application/json"}, body)

    def do_GET(self):
        if self.path != "/mcp/about":
            return self._send(405)
        about = {"resource": self.server.url, "authorization_servers": [self.server.oauth.url]}
        return self._send(200, {"Content-Type": "application/json"}, json.dumps(about))

    do_DELETE = do_GET

    def _send(self, status, headers=None, body=""):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
