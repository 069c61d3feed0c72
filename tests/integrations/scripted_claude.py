"""`ScriptedModel`, speaking Anthropic's Messages protocol. A step is a text, a `call` or a list of those."""

import json

from tests.scripted_model import ScriptedModel, _Handler


class ScriptedClaude(ScriptedModel):
    def __init__(self, *steps):
        super().__init__(*steps)
        self._server.RequestHandlerClass = _Messages
        self.url = self.url.removesuffix("/v1")

    def results(self, request=-1):
        """The `tool_result` blocks that one request ended with."""
        return self.requests[request]["messages"][-1]["content"]


class _Messages(_Handler):
    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = model.next_step(body, dict(self.headers))
        if isinstance(step, int):
            error = {"type": "invalid_request_error", "message": "The script has ended."}
            return self._send(step, json.dumps({"type": "error", "error": error}))
        parts = step if isinstance(step, list) else [step]
        content = [_block(part, f"toolu_{len(model.requests)}_{n}") for n, part in enumerate(parts)]
        message = {
            "id": "msg_scripted",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": "tool_use" if content[-1]["type"] == "tool_use" else "end_turn",
            "usage": {"input_tokens": 100, "output_tokens": 10},
        }
        return self._send(200, json.dumps(message))


def _block(part, call_id):
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "tool_use", "id": call_id, "name": part.name, "input": json.loads(part.arguments)}
