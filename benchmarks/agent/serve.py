"""Serves a small chat model from transformers over OpenAI's protocol, for a machine with no other server.

python benchmarks/agent/serve.py ibm-granite/granite-4.0-350m 8080, in an environment with torch and transformers.
It is greedy, takes one request at a time, and reads the `<tool_call>` blocks that Granite and Qwen write.
"""

import json
import re
import sys
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

MAX_NEW_TOKENS = 96
CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)


class Model:
    def __init__(self, name):
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
        self.cache, self.cached = DynamicCache(), []

    @torch.inference_mode()
    def generate(self, messages, tools):
        messages = [message | {"content": message.get("content") or ""} for message in messages]
        text = self.tokenizer.apply_chat_template(messages, tools=tools, add_generation_prompt=True, tokenize=False)
        prompt, written = self.tokenizer(text).input_ids, []
        self._keep_shared_prefix(prompt)
        fresh = prompt[len(self.cached) :]
        while len(written) < MAX_NEW_TOKENS:
            logits = self.network(torch.tensor([fresh]), past_key_values=self.cache, logits_to_keep=1).logits
            self.cached += fresh
            fresh = [int(logits[0, -1].argmax())]
            if fresh[0] == self.tokenizer.eos_token_id:
                break
            written += fresh
        usage = {"prompt_tokens": len(prompt), "completion_tokens": len(written)}
        return self.tokenizer.decode(written), usage | {"total_tokens": sum(usage.values())}

    def _keep_shared_prefix(self, prompt):
        pairs = list(zip(self.cached, prompt[:-1], strict=False))
        shared = next((n for n, (old, new) in enumerate(pairs) if old != new), len(pairs))
        if shared < len(self.cached):
            self.cache.crop(shared - len(self.cached))
        del self.cached[shared:]


def as_function(block):
    try:
        call = json.loads(block)
        arguments = call["arguments"]
        return {"name": call["name"], "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    except (ValueError, KeyError, TypeError):
        name = re.search(r'"name": "(\w+)"', block)
        return {"name": name[1] if name else "unknown", "arguments": block}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text, usage = self.server.model.generate(body["messages"], body.get("tools"))
        calls = [
            {"index": n, "id": uuid.uuid4().hex, "type": "function", "function": as_function(block)}
            for n, block in enumerate(CALL.findall(text))
        ]
        delta = {"role": "assistant", "content": CALL.sub("", text).strip(), "tool_calls": calls or None}
        choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if calls else "stop"}
        chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": body["model"], "usage": usage}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk | {'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[2])), Handler)
    server.model = Model(sys.argv[1])
    server.serve_forever()
