"""python -m benchmarks.agent DATA/xquad-en --url http://localhost:8080/v1 --model NAME"""

import argparse
import json
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.agent.behaviour import observe
from legajo import Workspace
from legajo.errors import ModelError

ROWS = {
    "searched": "Searched",
    "missed": "Had a search with zero hits",
    "retried": "Searched again after zero hits",
    "read": "Read deeply",
    "erred": "Made a call that failed",
    "retrieved": "Was given the answer in a passage",
    "cited": "Wrote a marker",
    "correct": "Answered correctly",
}


def lines(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def articles(data):
    """Paragraphs are joined into their articles, so that there is something longer to read."""
    paragraphs = defaultdict(list)
    for row in lines(data / "corpus.jsonl"):
        paragraphs[row["title"]].append(row["text"])
    return {title: "\n\n".join([f"# {title}", *texts]) for title, texts in paragraphs.items()}


def run_arm(ws, retrieval, questions, options):
    profile = {"model": options.model, "base_url": options.url, "api_key_env": options.api_key_env}
    policy = {"bases": ["articles"], "memory": "off", "max_turns": 4, "search": {"count": {"default": 3, "max": 5}}}
    ws.save_agent(retrieval, profile | policy | {"retrieval": retrieval})
    seen = []
    for question in questions:
        expected = question["metadata"]["answer"]
        try:
            answer = ws.agent(retrieval).ask(question["text"])
        except ModelError as error:
            print(json.dumps({"retrieval": retrieval, "error": str(error)}), file=sys.stderr, flush=True)
            continue
        seen.append(observe(answer, expected))
        steps = [[step.arguments, step.summary] for step in answer.steps]
        trace = {"question": question["text"], "expected": expected, "steps": steps, "answer": answer.text}
        print(json.dumps({"retrieval": retrieval, **trace, **vars(seen[-1])}), file=sys.stderr, flush=True)
    return seen


def main():
    parser = argparse.ArgumentParser(description="Prints a table. Each question's trace goes to standard error.")
    parser.add_argument("data", type=Path, help="a folder with corpus.jsonl and queries.jsonl")
    parser.add_argument("--url", required=True, help="any OpenAI-compatible server")
    parser.add_argument("--model", required=True)
    parser.add_argument("--api-key-env")
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--skip", type=int, default=0, help="to try wordings on other questions than those reported")
    parser.add_argument("--retrieval", nargs="+", choices=["agentic", "fixed"], default=["agentic", "fixed"])
    options = parser.parse_args()
    questions = lines(options.data / "queries.jsonl")
    random.Random(0).shuffle(questions)
    questions = questions[options.skip : options.skip + options.questions]
    with tempfile.TemporaryDirectory() as folder:
        address = {"base_url": options.url, "api_key_env": options.api_key_env}
        settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in address.items() if value)
        Path(folder, "legajo.toml").write_text(f"[llm]\n{settings}", encoding="utf-8")
        with Workspace(folder) as ws:
            ws.add_texts("articles", articles(options.data))
            arms = {retrieval: run_arm(ws, retrieval, questions, options) for retrieval in options.retrieval}
    print(f"| of {len(questions)} questions | {' | '.join(arms)} |\n|---|{'---|' * len(arms)}")
    for field, label in ROWS.items():
        print(f"| {label} | {' | '.join(str(sum(vars(each)[field] for each in seen)) for seen in arms.values())} |")
    print(f"| The server failed | {' | '.join(str(len(questions) - len(seen)) for seen in arms.values())} |")


if __name__ == "__main__":
    main()
