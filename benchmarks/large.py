"""One large transcript with one very long line: memory, and the cost of an append.

python benchmarks/large.py CORPUS [MEGABYTES]
"""

import json
import subprocess
import sys
import tempfile
import uuid
from datetime import UTC, datetime
from pathlib import Path

from common import BACKLORE, environment, seconds, spread, watched


def line(content: object) -> bytes:
    message = {"role": "user", "content": content}
    stamp = datetime.now(UTC).isoformat()
    record = {"type": "user", "uuid": str(uuid.uuid4()), "timestamp": stamp, "message": message}
    return json.dumps(record).encode() + b"\n"


def main(corpus: Path, megabytes: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, ".claude", "projects", "large", f"{uuid.uuid4()}.jsonl")
        path.parent.mkdir(parents=True)
        output = "".join(
            f"[{n}] compiled module_{n * 7919:x} in {n % 997} ms\n" for n in range(1_100_000)
        )
        with open(path, "wb") as file:
            file.write(line([{"type": "tool_result", "tool_use_id": "a", "content": output}]))
            for part in sorted((corpus / ".claude").rglob("*.jsonl")):
                if file.tell() < megabytes * 1e6:
                    file.write(part.read_bytes())
        env = environment(Path(folder), Path(folder, "data"))
        took, peak = watched([BACKLORE, "build"], env)
        size = f"{path.stat().st_size / 1e6:,.0f} MB, with a line of {len(output) / 1e6:.0f} MB"
        print(f"Build of {size}: {took:.1f} s, {peak:.0f} MB of memory")

        def search(word: str) -> None:
            done = subprocess.run(
                [BACKLORE, "search", "--json", word], env=env, capture_output=True
            )
            assert json.loads(done.stdout)["total"] == 1

        idle, appended = [], []
        for number in range(15):
            with open(path, "ab") as file:
                file.write(line(word := f"appended{number}word"))
            appended.append(seconds(search, word))
            idle.append(seconds(search, word))
        print(f"Search after an append: {spread(appended)}\nIdle search: {spread(idle)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int([*sys.argv, 500][2])) if sys.argv[1:] else sys.exit(__doc__)
