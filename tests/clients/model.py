"""A scripted model on loopback. It makes one tool call a turn, and keeps what the client gave back.

It speaks just enough of four APIs: Anthropic's Messages, OpenAI's Responses and chat completions, and Gemini's.
"""

import json
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FIRST_PROMPT = 'Go."'  # as it ends a text in a request of the main conversation
THINK = "think"  # as a step: no answer comes until `answer` is called
FAIL = "fail"  # as a step: the API refuses the request


class _ApiError(Exception):
    pass


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.play([])
        self.is_thinking = False  # it holds back an answer
        self._may_answer = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, steps):
        """Each step is a tool's name and its arguments, or a function that makes those from the last result."""
        self.steps, self.results, self.tools = steps, [], []
        self.received = ""  # every request, whole
        self._coming = None
        self._subagent = None, []

    def then(self, *steps):
        """For a conversation of several turns: each request takes the next of these, whatever came before."""
        self._coming = list(steps)
        self.answer()

    def for_subagent(self, task, *steps):
        """As `then`, for the requests of the subagent that was given this task."""
        self._subagent = task, list(steps)

    def answer(self):
        """Ends its thinking."""
        self.is_thinking = False
        self._may_answer.set()

    def _take_step(self, request):
        task, for_subagent = self._subagent
        text = json.dumps(request)
        is_subagent = task and task in text and FIRST_PROMPT not in text
        coming = for_subagent if is_subagent else self._coming
        if coming[:1] == [FAIL]:  # which stays, for a client that tries again
            raise _ApiError
        step = coming.pop(0) if coming else None
        if step == THINK:
            self._may_answer.clear()
            self.is_thinking = True
            self._may_answer.wait()
            return None
        return step and (f"call_{uuid.uuid4().hex}", *step)

    def next_step(self, request, tools, results):
        """None ends the turn. A request with no tools is one of the client's own, such as for a title."""
        if not tools:
            return None
        self.tools, self.results = tools, results
        if self._coming is not None:
            return self._take_step(request)
        if len(results) >= len(self.steps):
            return None
        step = self.steps[len(results)]
        return f"call_{len(results)}", *(step(results[-1]) if callable(step) else step)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with suppress(ConnectionError):  # the person has pressed Escape
            try:
                self._answer()
            except _ApiError:
                error = {"type": "invalid_request_error", "code": 400, "message": "The script says no."}
                self._send("application/json", json.dumps({"type": "error", "error": error}), 400)

    def _answer(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received += body.decode()
        request = json.loads(body)
        path = self.path.partition("?")[0]
        if path.endswith(("count_tokens", ":countTokens")):
            self._send("application/json", json.dumps({"input_tokens": 1, "totalTokens": 1}))
        elif path.endswith(":generateContent"):
            self._send("application/json", json.dumps(next(_gemini(self.server, request))))
        else:
            speak = next(speak for end, speak in _APIS.items() if path.endswith(end))
            self._send("text/event-stream", "".join(map(_event, speak(self.server, request))))

    def _send(self, kind, text, status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _event(data):
    return (f"event: {data['type']}\n" if "type" in data else "") + f"data: {json.dumps(data)}\n\n"


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _messages(model, request):
    parts = [part for one in request["messages"] if isinstance(one["content"], list) for part in one["content"]]
    results = [_text(part["content"]) for part in parts if part["type"] == "tool_result"]
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if step := model.next_step(request, request.get("tools"), results):
        block = {"type": "tool_use", "id": step[0], "name": step[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[2])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(results)}", "type": "message", "role": "assistant", "model": request["model"]}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if step else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(model, request):
    results = [_text(one["output"]) for one in request["input"] if one.get("type", "").endswith("call_output")]
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if step := model.next_step(request, request.get("tools") or [{}], results):
        namespace, _, name = step[1].rpartition(".")
        item = {"call_id": step[0], "name": name, **({"namespace": namespace} if namespace else {})}
        if isinstance(step[2], str):
            item |= {"type": "custom_tool_call", "input": step[2]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step[2])}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    yield {"type": "response.created", "response": {"id": "resp"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "resp", "usage": usage}}


def _chat(model, request):
    results = [_text(one["content"]) for one in request["messages"] if one["role"] == "tool"]
    delta = {"content": "Done."}
    if step := model.next_step(request, request.get("tools"), results):
        function = {"name": step[1], "arguments": json.dumps(step[2])}
        delta = {"tool_calls": [{"index": 0, "id": step[0], "type": "function", "function": function}]}
    yield {"id": "chat", "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {"id": "chat", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if step else "stop"}]}


def _gemini(model, request):
    parts = [part for one in request["contents"] for part in one["parts"]]
    responses = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    tools = [tool for group in request.get("tools", ()) for tool in group.get("functionDeclarations", ())]
    step = model.next_step(request, tools, [one.get("output") or one.get("error", "") for one in responses])
    part = {"functionCall": {"name": step[1], "args": step[2]}} if step else {"text": "Done."}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


_APIS = {"/messages": _messages, "/responses": _responses, "/completions": _chat, ":streamGenerateContent": _gemini}
