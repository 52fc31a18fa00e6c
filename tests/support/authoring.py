"""A client of the authoring server, and flows for it."""

from functools import partial
from itertools import pairwise


class Author:
    """Each tool is a method, which gives the tool's result."""

    def __init__(self, client, headers=None):
        self._client, self._headers = client, {"Accept": "application/json, text/event-stream", **(headers or {})}

    def __getattr__(self, tool):
        return partial(self._result, tool)

    def refusal(self, tool, **arguments):
        result = self._call(tool, arguments)
        assert result["isError"], result
        return result["content"][0]["text"]

    def _result(self, tool, **arguments):
        result = self._call(tool, arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def _call(self, tool, arguments):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        answer = self._client.post("/mcp/authoring", json=call, headers=self._headers).json()
        assert "result" in answer, answer
        return answer["result"]


def chain(*nodes):
    """A flow in which each node leads to the next. An approval does so when it is approved."""
    ends = [{"id": "start"}, *nodes, {"id": "end"}]
    edges = [
        {"from": one["id"], **({"port": "approved"} if one.get("kind") == "approval" else {}), "to": other["id"]}
        for one, other in pairwise(ends)
    ]
    return {"nodes": list(nodes), "edges": edges}
