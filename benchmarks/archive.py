"""backlore alone: a first build, the archive's size, planted words, and each class of query.

python benchmarks/archive.py CORPUS [LARGER_CORPUS] [--seed N]

With two corpora, it ends with how the figures grow from the first to the second.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from common import BACKLORE, environment, needles, seconds, serving, size_of, spread, watched
from queries import drawn


def measure(home: Path, seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        data, planted = Path(folder), needles(home)
        env, given, before = environment(home, data), size_of(home), sum(os.times()[2:4])
        took, peak = watched([BACKLORE, "build"], env)
        used, size = sum(os.times()[2:4]) - before, size_of(data)
        print(f"Build of {given / 1e6:,.0f} MB: {took:.1f} s, {used:.0f} s of CPU, {peak:.0f} MB")
        print(f"Archive: {size / 1e6:,.0f} MB, {size / given:.1%} of the input")
        figures = {"input": given, "build time": took, "memory": peak, "archive": size}

        sets = drawn(home, seed, 100)
        for name in ("rare words", "common words"):
            commands = [[BACKLORE, "search", "--json", each["query"]] for each in sets[name]]
            options = {"env": env, "capture_output": True, "check": True}
            times = [seconds(subprocess.run, command, **options) for command in commands]
            print(f"Whole process, {name}: {spread(times)}")
        with serving(env) as (client, _):

            def total(**fields: object) -> int:
                return client.post("/api/search", json=fields).raise_for_status().json()["total"]

            found = sum(bool(total(query=each["needle"], mode="phrase")) for each in planted)
            print(f"Planted words found: {found} of {len(planted)}")
            for name, queries in sets.items():
                times = [seconds(total, **each) for each in queries]
                print(f"Warm, {name}: {spread(times)}", flush=True)
                figures[f"warm {name}"] = statistics.median(times)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("corpora", nargs="+", type=lambda text: Path(text).resolve())
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    first, *others = [measure(corpus, given.seed) for corpus in given.corpora]
    for other in others:
        print("Growth:", ", ".join(f"{name} {other[name] / first[name]:.1f}" for name in first))


if __name__ == "__main__":
    main()
