"""Stands in for `codex app-server`, with the threads in a JSON file. It notes its widest burst."""

import json
import select
import sys
from pathlib import Path

file, widest = Path(sys.argv[1]), 0
threads = {thread["id"]: thread for thread in json.loads(file.read_text())}


def answer(method, params):
    if method == "thread/read":
        return {"thread": threads[params["threadId"]]}
    if method != "thread/list":
        return {}
    # It ignores `cwd`, lists one thread a page, and hides subagents unless their parent is named.
    listed = [
        t for t in threads.values() if t.get("parentThreadId") == params.get("parentThreadId")
    ]
    at = int(params["cursor"] or 0)
    page = [] if params.get("archived") else [t | {"turns": []} for t in listed[at : at + 1]]
    return {"data": page, "nextCursor": str(at + 1) if page else None}


with open(0, "rb", buffering=0) as requests:
    while line := requests.readline():
        burst = [json.loads(line)]
        while burst[0]["method"] == "thread/read" and select.select([requests], [], [], 0.05)[0]:
            burst.append(json.loads(requests.readline()))
        file.with_suffix(".widest").write_text(str(widest := max(widest, len(burst))))
        for request in reversed([each for each in burst if "id" in each]):
            print(json.dumps({"method": "thread/deleted", "params": {"threadId": "t0"}}))
            result = answer(request["method"], request["params"])
            print(json.dumps({"id": request["id"], "result": result}), flush=True)
