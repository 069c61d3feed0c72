"""Serves a small chat model from transformers over OpenAI's protocol, for a machine with no other server.

python benchmarks/agent/serve.py ibm-granite/granite-4.0-350m 8080, with torch and transformers 5 installed.
It is greedy, takes one request at a time, and reads the `<tool_call>` blocks that Granite and Qwen write.
"""

import json
import re
import sys
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import takewhile

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

MAX_NEW_TOKENS = 64
GUESSED_TOKENS = 12
CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)


class Model:
    def __init__(self, name):
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)  # many CPUs emulate bfloat16
        self.cache, self.cached, self.earlier = DynamicCache(), [], []

    @torch.inference_mode()
    def generate(self, messages, tools):
        messages = [message | {"content": message.get("content") or ""} for message in messages]
        text = self.tokenizer.apply_chat_template(messages, tools=tools, add_generation_prompt=True, tokenize=False)
        prompt, written = self.tokenizer(text).input_ids, []
        while len(written) < MAX_NEW_TOKENS and self.tokenizer.eos_token_id not in written:
            written += self._next_tokens(prompt + written)
        self.earlier = self.earlier[-2000:] + prompt[-5:] + written
        written = list(takewhile(lambda token: token != self.tokenizer.eos_token_id, written))
        usage = {"prompt_tokens": len(prompt), "completion_tokens": len(written)}
        return self.tokenizer.decode(written), usage | {"total_tokens": sum(usage.values())}

    def _next_tokens(self, tokens):
        """Guessed tokens are checked in the same pass, and those that it would have written anyway are kept."""
        guess = continuation(self.earlier + tokens)
        self._keep_shared_prefix(tokens)
        fresh = tokens[len(self.cached) :] + guess
        logits = self.network(torch.tensor([fresh]), past_key_values=self.cache, logits_to_keep=len(guess) + 1).logits
        self.cached += fresh
        chosen = logits[0].argmax(-1).tolist()
        return chosen[: shared_length(guess, chosen) + 1]

    def _keep_shared_prefix(self, prompt):
        shared = shared_length(self.cached, prompt[:-1])
        if shared < len(self.cached):
            self.cache.crop(shared - len(self.cached))
        del self.cached[shared:]


def shared_length(first, second):
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))


def continuation(tokens):
    """What followed the last time that the text ended as it does now."""
    for size in (4, 2, 1):
        for start in range(len(tokens) - size - 1, -1, -1):
            if tokens[start : start + size] == tokens[-size:]:
                return tokens[start + size : start + size + GUESSED_TOKENS]
    return []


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
