"""A scripted model on loopback. It speaks the OpenAI, Anthropic and Ollama wire formats."""

import json
import re
import select
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    text: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    hold: threading.Event | None = None  # the stream stops after its first word until this is set
    breaks_off: bool = False


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def system(self):
        return next((message["content"] for message in self.body["messages"] if message["role"] == "system"), None)

    @property
    def question(self):
        return self.body["messages"][-1]["content"]


class ModelServer(ThreadingHTTPServer):
    """Gives the replies that were scripted, in order; after those, whatever `answer` makes of the request."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.reset()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def reset(self):
        self.requests = []
        self.hung_up = threading.Event()
        self.answer = lambda request: Reply("This call was not in the script.", status=400)
        self._script = deque()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def script(self, *replies):
        self._script.extend(replies)

    def reply_to(self, request):
        self.requests.append(request)
        reply = self._script.popleft() if self._script else self.answer(request)
        return Reply(reply) if isinstance(reply, str) else reply

    @property
    def environment(self):
        return {"WAYLINE_MODEL": "openai/scripted", "OPENAI_API_BASE": self.url, "OPENAI_API_KEY": "sk-scripted-key"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        wire = next((wire for ending, wire in WIRES.items() if self.path.endswith(ending)), None)
        if wire is None:
            self.send_error(404)
            return
        reply = self.server.reply_to(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        self.send_response(reply.status)
        content_type = "text/event-stream" if reply.status == 200 else "application/json"
        for name, value in {"Content-Type": content_type, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if reply.status == 200:
            self._stream(wire, reply)
        else:
            self.wfile.write(json.dumps({"error": {"message": reply.text, "type": "scripted"}}).encode())

    def _stream(self, wire, reply):
        words = re.findall(r"\S+\s*|\s+", reply.text)
        opening, pieces, closing = wire(words)
        self.wfile.write("".join([opening, *pieces[:1]]).encode())
        while reply.hold and not reply.hold.wait(0.01):
            if select.select([self.connection], [], [], 0)[0]:
                self.server.hung_up.set()
                return
        if not reply.breaks_off:
            self.wfile.write("".join([*pieces[1:], closing]).encode())

    def log_message(self, *_):
        pass


INPUT_TOKENS = 11


def openai(words):
    def chunk(choices, **more):
        body = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "scripted", "choices": choices}
        return f"data: {json.dumps(body | more)}\n\n"

    def choice(delta, finish=None):
        return chunk([{"index": 0, "delta": delta, "finish_reason": finish}])

    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": len(words), "total_tokens": INPUT_TOKENS + len(words)}
    closing = choice({}, "stop") + chunk([], usage=usage) + "data: [DONE]\n\n"
    return choice({"role": "assistant"}), [choice({"content": word}) for word in words], closing


def anthropic(words):
    def event(type, **fields):
        return f"event: {type}\ndata: {json.dumps({'type': type, **fields})}\n\n"

    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    message = {"id": "m1", "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    opening = event("message_start", message=message)
    opening += event("content_block_start", index=0, content_block={"type": "text", "text": ""})
    closing = event("content_block_stop", index=0)
    closing += event("message_delta", delta={"stop_reason": "end_turn"}, usage={"output_tokens": len(words)})
    pieces = [event("content_block_delta", index=0, delta={"type": "text_delta", "text": word}) for word in words]
    return opening, pieces, closing + event("message_stop")


def ollama(words):
    def line(text, **fields):
        return json.dumps({"model": "scripted", "message": {"role": "assistant", "content": text}, **fields}) + "\n"

    closing = line("", done=True, done_reason="stop", prompt_eval_count=INPUT_TOKENS, eval_count=len(words))
    return "", [line(word, done=False) for word in words], closing


WIRES = {"/chat/completions": openai, "/v1/messages": anthropic, "/api/chat": ollama}
