"""Query sets, drawn by seed from a corpus's own transcripts."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import needles

Query = dict[str, Any]
PUNCTUATION = ["=>", "->", "::", "!=", "&&", "||", "===", "?.", "<<", "**", "${", "*/", ":=", "~"]
FILTERS: list[Query] = [
    {"since": "2026-06-01"},
    {"until": "2026-03-01"},
    {"project": "/home/dev/src/shop"},
    {"source": "codex"},
    {"scope": "messages"},
    {"tool": "Bash"},
    {"errors": True},
    {"order": "oldest"},
]


def drawn(home: Path, seed: int, count: int) -> dict[str, list[Query]]:
    chance, planted = random.Random(seed), needles(home)
    texts = list(_texts(home, chance))
    sample = " ".join(chance.sample(texts, min(3000, len(texts))))
    words = Counter(re.findall(r"\b[a-z]{2,}\b", sample))
    common = [word for word, _ in words.most_common(100)]
    names = re.findall(r"\b[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+\b", sample)
    long = [word for word in words if len(word) > 6]

    def some(choices: list[str]) -> list[str]:
        return chance.choices(choices, k=count)

    def a_slice(text: str) -> str:
        start = chance.randrange(len(text) - 200)
        return text[start : start + chance.randint(20, 200)]

    adjoining = re.findall(rf"\b(?:{'|'.join(common)})(?: (?:{'|'.join(common)})){{1,3}}\b", sample)
    sets = {
        "rare words": some([n["needle"] for n in planted if n["place"] != "cjk"]),
        "common words": some(common),
        "identifiers": some(names),
        "fragments": [word[1:-1] for word in some(long)],
        "paths": some(re.findall(r"\w+(?:/\w+)+\.py", sample)),
        "CJK": some([n["needle"] for n in planted if n["place"] == "cjk"] + ["数据库", "连接"] * 9),
        "pasted slices": [a_slice(text) for text in some([t for t in texts if len(t) > 200])],
        "punctuation": some(PUNCTUATION),
        "phrases of common words": some(adjoining),
        "common words at random": [" ".join(chance.sample(common, 2)) for _ in range(count)],
    }
    queries = {name: [{"query": each} for each in texts] for name, texts in sets.items()}
    mixed = some(sets["rare words"] + sets["common words"] + sets["identifiers"])
    queries["with a filter"] = [{"query": each} | chance.choice(FILTERS) for each in mixed]
    return queries


def _texts(home: Path, chance: random.Random) -> Iterator[str]:
    paths = sorted((home / ".claude").rglob("*.jsonl"))
    for path in chance.sample(paths, min(60, len(paths))):
        for line in path.read_text().splitlines():
            content = json.loads(line).get("message", {}).get("content", [])
            for block in [{"text": content}] if isinstance(content, str) else content:
                if isinstance(text := block.get("text") or block.get("content"), str):
                    yield text
