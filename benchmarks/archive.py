"""A first build, the archive's size, planted words, and whole `backlore search` processes.

python benchmarks/archive.py HOME
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from common import BACKLORE, environment, needles, seconds, serving, size_of, spread, watched

COMMON = ["error", "return", "import", "test", "self", "function", "timeout", "config", "file"]


def main(home: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, planted = Path(folder), needles(home)
        env, given = environment(home, data), size_of(home)
        took, peak = watched([BACKLORE, "build"], env)
        print(f"Build of {given / 1e6:,.0f} MB: {took:.1f} s, {peak:.0f} MB of memory")
        print(f"Archive: {size_of(data) / 1e6:,.0f} MB, {size_of(data) / given:.1%} of the input")

        def search(query: str) -> None:
            command = [BACKLORE, "search", "--json", query]
            json.loads(subprocess.run(command, env=env, capture_output=True, check=True).stdout)

        rare = [each["needle"] for each in random.Random(1).sample(planted, min(30, len(planted)))]
        for name, queries in (("rare", rare), ("common", COMMON * 3)):
            if queries:
                times = [seconds(lambda query=query: search(query)) for query in queries]
                print(f"Whole process, {name} words: {spread(times)}")
        with serving(env) as (client, _):
            replies = [client.get("/api/search", params={"query": n["needle"]}) for n in planted]
        found = sum(bool(reply.json()["total"]) for reply in replies)
        print(f"Planted words found: {found} of {len(planted)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve()) if len(sys.argv) == 2 else sys.exit(__doc__)
