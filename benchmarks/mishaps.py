"""Kill commands at random points, or fail their writes, and check that each then converges.

python benchmarks/mishaps.py kills [--runs 200]
python benchmarks/mishaps.py disk [--every 1] [SCENE ...]

With TMPDIR on a file system in memory, such as /dev/shm, it is much quicker.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support import mishaps, upkeep
from support.home import Home


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["kills", "disk"])
    parser.add_argument("scenes", nargs="*", default=[*mishaps.SCENES, "recorder"])
    parser.add_argument("--runs", type=int, default=200, help="Kills, shared among the scenes")
    parser.add_argument("--every", type=int, default=1, help="Fail only every Nth write")
    options = parser.parse_intermixed_args()
    kept = {name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ}
    os.environ.clear()  # No client's variable may lead to a real history.
    os.environ.update(kept, BACKLORE_DEBUG="1")
    runs = -(-options.runs // len(options.scenes))
    for name in options.scenes:
        with tempfile.TemporaryDirectory() as scratch:
            if name != "recorder":
                with mishaps.scene(name, Path(scratch)) as scene:
                    print(f"{name}: {disturb(scene, options, runs)}; all converged", flush=True)
            else:
                with upkeep.elsewhere(Path(scratch)) as home:
                    print(f"{name}: {disturb_recorder(home, options, runs)}", flush=True)


def disturb_recorder(home: Home, options: argparse.Namespace, runs: int) -> str:
    if options.what == "disk":
        faults = mishaps.fail_recorder(home, lambda writes: writes[:: options.every])
        return f"{faults} faults; all that came before its warning is archived"
    for seed in range(runs):
        mishaps.kill_recorder(home, seed)
    return f"{runs} kills; all that was shown is archived"


def disturb(scene: mishaps.Scene, options: argparse.Namespace, runs: int) -> str:
    if options.what == "disk":
        faults, states = scene.fail_writes(lambda writes: writes[:: options.every])
        return f"{faults} faults, which left {states} different states"
    killed = tried = 0
    while killed < runs:
        seeds = range(tried, tried + runs - killed)
        killed, tried = killed + scene.kill(seeds), seeds.stop
    return f"{killed} kills"


if __name__ == "__main__":
    main()
