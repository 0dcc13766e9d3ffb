"""A made-up history, written as the real clients would write it."""

import json
import os
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple


class Run(NamedTuple):
    command: str
    output: str
    failed: bool = False


class Edit(NamedTuple):
    path: str
    old: str
    new: str


class Story(NamedTuple):
    source: str
    project: str
    age: timedelta
    prompt: str
    steps: list[str | Run | Edit]  # A string is something the agent says.


def _stories() -> list[Story]:
    passing = "".join(f"tests/test_catalog.py::test_price[{n}] PASSED\n" for n in range(2090))
    failure = (
        "tests/test_cart.py::test_gift_card FAILED\n"
        "    def total(self):\n"
        ">       return sum(PRICES[item['sku']] for item in self.items)\n"
        "E       KeyError: 'sku'\n"
        "1 failed, 2090 passed in 41.20s\n"
    )
    fake_token = "ghp" + "_" + "0Demo" * 7 + "x"
    return [
        Story("claude", "shop", timedelta(days=9), "Checkout crashes on gift cards.", [
            "I'll run the tests to see where it fails.",
            Run("pytest -v", passing + failure, failed=True),
            Edit("shop/cart.py", "PRICES[item['sku']]", "price_of(item)"),
            Run("pytest -q", "2091 passed in 40.87s"),
            "Gift cards have an amount and no SKU, hence the KeyError: 'sku'. That is fixed.",
        ]),
        Story("codex", "ledger", timedelta(days=2), "Why did the nightly import fail?", [
            Run("tail -n 3 logs/import.log", (
                "02:14:07 INFO  reading orders-0412.csv\n"
                "02:14:09 ERROR row 8812: KeyError: 'sku' (columns: order_id, SKU, amount)\n"
                "02:14:09 INFO  rolled back 8811 rows"
            )),
            Edit("ledger/importer.py", "reader.fieldnames", "lower_case(reader.fieldnames)"),
            "The supplier renamed the column to upper case. Headers are now lower-cased on import.",
        ]),
        Story("claude", "shop", timedelta(hours=5), "The deploy hangs. 数据库连接超时了?", [
            Run("./deploy.sh --no-verify staging", (
                f"Cloning with GITHUB_TOKEN={fake_token}\n"
                "Running migration 0042_add_gift_cards\n"
                "psycopg.errors.LockNotAvailable: canceling statement due to lock timeout"
            ), failed=True),
            "The migration waits for a lock that a report holds. We decided to build the index "
            "concurrently, so that deploys no longer block on long queries.",
        ]),
    ]  # fmt: skip


def write_history(home: str) -> None:
    for number, story in enumerate(_stories()):
        session = str(uuid.uuid5(uuid.NAMESPACE_URL, f"backlore-demo-{number}"))
        if story.source == "claude":
            parts, records = [".claude", "projects", story.project], _claude(story, session)
        else:
            parts, records = [".codex", "sessions"], _codex(story, session)
        os.makedirs(folder := os.path.join(home, *parts), exist_ok=True)
        began = datetime.now(UTC) - story.age
        with open(os.path.join(folder, f"{session}.jsonl"), "w", encoding="utf-8") as file:
            for step, record in enumerate(records):
                record["timestamp"] = (began + timedelta(seconds=20 * step)).isoformat()
                print(json.dumps(record), file=file)


def _claude(story: Story, session: str) -> Iterator[dict[str, Any]]:
    def record(step: str, role: str, /, **block: Any) -> dict[str, Any]:
        message = {"role": role, "content": [block]}
        place = {"sessionId": session, "cwd": f"/home/dev/src/{story.project}", "gitBranch": "main"}
        return {"type": role, "uuid": f"{session}-{step}", "message": message, **place}

    yield record("prompt", "user", type="text", text=story.prompt)
    for number, step in enumerate(story.steps):
        if isinstance(step, str):
            yield record(f"{number}", "assistant", type="text", text=step)
            continue
        if isinstance(step, Run):
            tool, given, output = "Bash", {"command": step.command}, step.output
        else:
            given = {"file_path": step.path, "old_string": step.old, "new_string": step.new}
            tool, output = "Edit", f"The file {step.path} has been updated."
        call, failed = f"{session}-call-{number}", isinstance(step, Run) and step.failed
        yield record(f"{number}", "assistant", type="tool_use", id=call, name=tool, input=given)
        result = {"tool_use_id": call, "content": output, "is_error": failed}
        yield record(f"{number}-result", "user", type="tool_result", **result)


def _codex(story: Story, session: str) -> Iterator[dict[str, Any]]:
    def item(**payload: Any) -> dict[str, Any]:
        return {"type": "response_item", "payload": payload}

    header = {"id": session, "cwd": f"/home/dev/src/{story.project}"}
    yield {"type": "session_meta", "payload": header}
    yield item(type="message", role="user", content=story.prompt)
    for number, step in enumerate(story.steps):
        if isinstance(step, str):
            yield item(type="message", role="assistant", content=step)
            continue
        if isinstance(step, Run):
            tool, given, output = "exec_command", {"cmd": step.command}, step.output
        else:
            patch = f"*** Begin Patch\n*** Update File: {step.path}\n-{step.old}\n+{step.new}\n"
            tool, given, output = "apply_patch", {"input": f"{patch}*** End Patch"}, "Success."
        yield item(
            type="function_call", call_id=f"{number}", name=tool, arguments=json.dumps(given)
        )
        yield item(type="function_call_output", call_id=f"{number}", output=output)
