"""backlore alone: a first build, the archive's size, planted words, and each class of query.

python benchmarks/archive.py CORPUS [SEED]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import BACKLORE, environment, needles, seconds, serving, size_of, spread, watched
from queries import drawn


def main(home: Path, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, planted = Path(folder), needles(home)
        env, given = environment(home, data), size_of(home)
        took, peak = watched([BACKLORE, "build"], env)
        used = os.times().children_user + os.times().children_system
        print(f"Build of {given / 1e6:,.0f} MB: {took:.1f} s, {used:.0f} s of CPU, {peak:.0f} MB")
        print(f"Archive: {size_of(data) / 1e6:,.0f} MB, {size_of(data) / given:.1%} of the input")

        sets = drawn(home, seed, 40)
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
                print(f"Warm, {name}: {spread([seconds(total, **each) for each in queries])}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int([*sys.argv, 1][2])) if sys.argv[1:] else sys.exit(__doc__)
