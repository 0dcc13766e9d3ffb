"""Backfill 40,000 messages in 400 pages from a server on loopback. The target is under 10 s.

.venv/bin/python benchmarks/rooms.py
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import chat

MESSAGES, TARGET = 40_000, 10.0


def timed(home: str, *words: str) -> tuple[float, dict]:
    env = {"HOME": home, "USERPROFILE": home, "ROOM_TOKEN": chat.TOKEN}
    command, began = [sys.executable, "-m", "backlore", *words, "--json"], time.perf_counter()
    done = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - began, json.loads(done.stdout)


def main() -> int:
    server, chance = chat.GroupMind(), random.Random(1)
    letters = "abcdefghijklmnopqrstuvwxyz"
    words = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(20_000)]
    for _ in range(MESSAGES):
        ranks = (int(len(words) ** chance.random()) for _ in range(chance.randint(3, 50)))
        server.say(" ".join(words[rank] for rank in ranks), after=chance.randint(1, 600))
    with tempfile.TemporaryDirectory() as home:
        Path(home, ".backlore").mkdir()
        Path(home, ".backlore", "config.toml").write_text(server.config())
        seconds, reply = timed(home, "rooms", "sync", "--backfill", "--max-pages", "2000")
        [room] = reply["rooms"]
        assert (room["total"], room["gaps"], room["reached_start"]) == (MESSAGES, 0, True)
        print(f"backfill: {room['total']:,} messages, {room['pages']} pages, {seconds:.1f} s")
        for name, command in {
            "idle sync": ("rooms", "sync"),
            "search of everything": ("search", words[5000]),
            "search of the room, fetching first": ("rooms", "search", "dev", words[5000]),
        }.items():
            median = statistics.median(timed(home, *command)[0] for _ in range(7))
            print(f"{name}: {median * 1000:.0f} ms")
    server.stop()
    return int(seconds >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
