"""Time the upkeep commands on a corpus.

python benchmarks/keeping.py HOME
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from common import BACKLORE, environment, watched


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        env = environment(Path(sys.argv[1]), Path(scratch, "data"))

        def measure(*words: str) -> None:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            seconds, peak = watched([BACKLORE, *words], env)
            busy = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            print(f"{words[0]}: {seconds:.1f} s, {busy:.1f} s of CPU, {peak:.0f} MB", flush=True)

        measure("build")
        reply = json.loads(subprocess.check_output([BACKLORE, "search", "e", "--json"], env=env))
        print(f"{reply['searched']['event_count']:,} events")
        measure("purge", "--event", reply["hits"][0]["id"], "--yes")
        measure("backup", f"{scratch}/backup.zip")
        measure("secrets")
        measure("export")
        measure("doctor")


if __name__ == "__main__":
    main()
