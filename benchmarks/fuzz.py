"""Fuzz one of our parsers with atheris (`pip install atheris`).

    python benchmarks/fuzz.py TARGET [--seconds 60] [--samples HOME]

It prints each distinct fault once, with its input in hex, and goes on. Add that input to
tests/upkeep/test_fuzz.py with the fix.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import traceback
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["adapters", "importers", "escapes", "times", "queries"])
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--samples", type=Path, help="A home folder with more transcripts to vary")
    options = parser.parse_args()
    scratch = Path(tempfile.mkdtemp(prefix="backlore-fuzz-"))
    os.environ.clear()  # No client's variable may lead to a real history.
    os.environ.update(HOME=str(scratch / "home"), BACKLORE_DEBUG="1")
    parsers = ("sources", "terminal", "text", "search", "rooms", "upkeep")
    with atheris.instrument_imports(include=[f"backlore.{name}" for name in parsers]):
        from support import fuzzed
        from support.home import Home

        if options.samples:
            fuzzed.HISTORIES += samples(options.samples)
        target, seen = getattr(fuzzed.Targets(Home(scratch / "home")), options.target), set()

        def attempt(data: bytes) -> None:
            try:
                target(data)
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1][:2]
                if (type(error), place) not in seen:
                    seen.add((type(error), place))
                    print(f"FAULT {data.hex()}\n{traceback.format_exc(-5)[-1500:]}", flush=True)

        (corpus := scratch / "corpus").mkdir()
        made = [random.Random(seed).randbytes(48) for seed in range(100)]
        for number, seed in enumerate(fuzzed.SEEDS.get(options.target, made)):
            (corpus / str(number)).write_bytes(seed)
        flags = [f"-max_total_time={options.seconds}", "-max_len=512", "-timeout=60"]
        flags += [f"-artifact_prefix={scratch}/", "-verbosity=0", "-print_final_stats=1"]
        atheris.Setup([sys.argv[0], str(corpus), *flags], attempt)
        atheris.Fuzz()


def samples(home: Path) -> list[tuple[str, str, list[object]]]:
    found = []
    for source in ("claude", "codex", "gemini", "pi", "copilot"):
        for path in sorted(home.glob(f".{source}/**/*.jsonl")):
            records = [json.loads(line) for line in path.read_bytes().splitlines()[:40]]
            found += [(source, str(path.relative_to(home)), records)] * bool(records)
    return found


if __name__ == "__main__":
    main()
