"""A pydantic-ai agent with the workspace's tools.

    OPENAI_API_KEY=... python examples/pydantic_ai/ask.py WORKSPACE "Who approves a discount?" --model openai-chat:NAME

Any of pydantic-ai's providers will do, with its own variables. OPENAI_BASE_URL points this one at another server.
"""

import argparse

from pydantic_ai import Agent

from legajo import Workspace
from legajo.integrations.pydantic_ai import toolset

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("workspace")
parser.add_argument("question")
parser.add_argument("--model", required=True, help="PROVIDER:NAME")
options = parser.parse_args()

with Workspace(options.workspace) as ws:
    tools = ws.agent().tools()
    result = Agent(options.model, toolsets=[toolset(tools)]).run_sync(options.question)
    print(tools.cite(result.output), *tools.sources, sep="\n")
