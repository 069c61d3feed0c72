"""Requests generated from the OpenAPI document, against the test's own server."""

import re
import subprocess
import sys

from legajo.operations.operation import served


def test_every_operation_is_typed_and_described(http):
    document = http.get("/openapi.json").json()
    for name, operation in served().items():
        assert operation.function.__doc__, name
        assert document["paths"][f"/v1/{name}"]["post"]["description"].startswith(operation.function.__doc__[:15])
    schemas = document["components"]["schemas"]
    assert schemas["log_event_arguments"]["required"] == ["event_type", "department", "description"]
    assert schemas["upload_arguments"]["properties"]["content"]["format"] == "base64url"
    assert schemas["get_event_reply"]["properties"]["result"] == {"$ref": "#/components/schemas/Event"}


def test_generated_requests_find_no_server_error(ws, url, tmp_path):
    ws.add_texts("leyes", {"ley.md": "# Ley\nEl plazo es de diez días."}, wait=False)
    ws.memory.log_event("error", "", "Falló el alta.")
    key = ws.add_key("fuzz", "admin")
    options = {
        "--header": f"Authorization: Bearer {key.secret}",
        "--checks": "not_a_server_error,response_schema_conformance,content_type_conformance",
        "--phases": "fuzzing",
        "--max-examples": "5",
        "--seed": "1",
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--request-timeout": "120",
        # A generated profile could name any address as its model's.
        "--exclude-path": "/v1/save_agent",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", *sum(options.items(), ())]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"Tested: (\d+)", done.stdout)[1]) >= len(served())
    assert ws.list_keys()[0].revoked_at is None, "the run locked itself out"
