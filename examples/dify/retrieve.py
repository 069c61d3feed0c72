"""Send the request that Dify sends, to check an endpoint, a key and a base before registering them there.

legajo key add dify --role reader
legajo serve
LEGAJO_KEY=... python examples/dify/retrieve.py http://127.0.0.1:8000/dify BASE "Who approves a discount?"
"""

import argparse
import os

import httpx2

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("endpoint")
parser.add_argument("base", help="Dify's External Knowledge ID")
parser.add_argument("query")
options = parser.parse_args()

response = httpx2.post(
    f"{options.endpoint}/retrieval",
    headers={"Authorization": f"Bearer {key}"} if (key := os.environ.get("LEGAJO_KEY")) else {},
    json={
        "knowledge_id": options.base,
        "query": options.query,
        "retrieval_setting": {"top_k": 3, "score_threshold": 0.5},
    },
    timeout=60,
)
if response.is_error:
    raise SystemExit(f"{response.status_code}: {response.text}")
for record in response.json()["records"]:
    print(f"{record['score']:.2f} {record['title']} ({record['metadata']['ref']})\n{record['content']}\n")
