"""A tool-calling loop of your own, over OpenAI's SDK.

    OPENAI_API_KEY=... python examples/openai/ask.py WORKSPACE "Who approves a discount?" --model NAME

OPENAI_BASE_URL points it at any compatible server.
"""

import argparse

from openai import OpenAI

from legajo import Workspace
from legajo.integrations.openai import definitions, dispatch

MAX_TURNS = 8

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("workspace")
parser.add_argument("question")
parser.add_argument("--model", required=True)
options = parser.parse_args()

with Workspace(options.workspace) as ws, OpenAI() as client:
    tools = ws.agent().tools()
    messages = [{"role": "system", "content": tools.instructions}, {"role": "user", "content": options.question}]
    for _ in range(MAX_TURNS):
        reply = client.chat.completions.create(model=options.model, messages=messages, tools=definitions(tools))
        message = reply.choices[0].message
        if not message.tool_calls:
            break
        messages += [message, *dispatch(tools, message.tool_calls)]
    else:
        raise SystemExit(f"The model gave no answer in {MAX_TURNS} turns.")
    print(tools.cite(message.content or ""), *tools.sources, sep="\n")
