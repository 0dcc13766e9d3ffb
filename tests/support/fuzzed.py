"""Our parsers as functions of arbitrary bytes. Each raises only if the product has a fault.

For JSON formats the bytes steer changes to a valid sample, as most random bytes are no JSON.
The tests feed them seeded bytes, and benchmarks/fuzz.py has atheris steer.
"""

import contextlib
import gzip
import json
import os
import shutil
from datetime import UTC, datetime

import apsw
import re2

from backlore.archive import writer
from backlore.archive.database import Archive
from backlore.config import Config
from backlore.errors import Refusal
from backlore.indexing.parcels import parcels_of
from backlore.indexing.plan import Job
from backlore.operations import filters
from backlore.terminal.screen import Screen, as_read
from backlore.text import times
from backlore.text.clean import clean
from backlore.text.fold import fold
from backlore.text.secrets import find_secrets, mask
from backlore.text.words import fragments
from support import histories
from support.histories import Row

ODD = [
    None, True, 0, -1, 1.5, 2**31, 2**63, -(2**63) - 1, 10**30, 1e308, float("nan"), "", " ", "\0",
    "\ud800", "\x1b[", "../..", "a:b/c", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59",
    "9" * 5000, "²", "{", "[" * 2000, '{"a": "\\ud800"}', [], {}, [None], [[]], [{}], {"": {}},
]  # fmt: skip
HISTORIES = [(source, *history()) for source, its in histories.HISTORIES.items() for history in its]
_POST = {"ts": "1772323200.000100", "user": "U1", "text": "hi <@U1>", "files": [{"name": "a"}]}
_SAID = {"id": "m1", "from": "@ada", "body": "hi", "created_at": "2026-03-01T00:00:00Z"}
_GAP = {"before": "2026-03-02T00:00:00Z", "until": "2026-03-01T00:00:00Z"}
_EVENT = {
    "type": "event", "id": "0" * 13, "session": "slack:dev", "kind": "chat", "position": 0,
    "time": "2026-03-01T00:00:00Z", "text": "hi", "call": "1" * 13, "exit_code": 1,
    "files": [{"path": "/a", "changed": True}], "also_in": ["slack:b"], "replaces": ["2" * 13],
    "message": {"stream": "", "ordinal": 1, "thread": "3" * 13}, "redacted": ["password"],
}  # fmt: skip
_SPAN = {"started": _EVENT["time"], "ended": _EVENT["time"]}
_CAST = {"version": 2, "width": 80, "height": 24, "timestamp": 1e9, "title": "t"}
IMPORTS = [
    {"a.cast": [_CAST, [0.5, "o", "hi\r\n"], [1, "r", "90x30"], [2, "x", "1"]]},
    {"a.cast": [_CAST | {"version": 1, "stdout": [[0.1, "hi"]]}]},
    {
        "typescript": [
            b'Script started on 2026-03-01 09:00:00+00:00 [COMMAND="ls" COLUMNS="80" LINES="24"]\n',
            b'hi\r\n\nScript done on 2026-03-01 09:00:01+00:00 [COMMAND_EXIT_CODE="0"]\n',
        ],
        "timing": [b"H 0.000000 OUTPUT_LOG x\nO 0.100000 4\nS 0.100000 SIGWINCH ROWS=1 COLS=2\n"],
    },
    {"a.log.gz": [gzip.compress(b"plain \x1b[1mlog\n", mtime=0)]},
    {
        "channels.json": [[{"id": "C1", "name": "dev"}]],
        "users.json": [[{"id": "U1", "name": "ada", "profile": {"real_name": "Ada"}}]],
        "dev/2026-03-01.json": [[_POST, _POST | {"thread_ts": "1.0", "edited": {"ts": "2.0"}}]],
    },
    {
        "dev.jsonl": [_SAID, _SAID | {"body": "edit", "reply_to": "m0"}],
        "dev.state.json": [{"gaps": [_GAP]}],
    },
    {
        "e.jsonl": [
            {
                "type": "backlore-export",
                "version": 1,
                "backlore": "1",
                "created": _EVENT["time"],
                "masked": True,
            },
            {
                "type": "session",
                "id": "slack:dev",
                "room": {"remote": "C1", "prefix": "C1"},
                **_SPAN,
            },
            {
                "type": "session",
                "id": "pi:a",
                "title": "t",
                "parent": "pi:b",
                "forked_from": "pi:c",
                **_SPAN,
            },
            _EVENT,
            _EVENT | {"id": "4" * 13, "session": "pi:a", "kind": "user"},
            {"type": "end", "session_count": 1, "event_count": 1, "redacted": []},
        ]
    },
]


class Dice:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, count):
        self.at += count
        return self.data[self.at - count : self.at]

    def below(self, bound):
        return int.from_bytes(self.take(1 + (bound > 256))) % bound

    def pick(self, choices):
        return choices[self.below(len(choices))]


def _places(value):
    inner = value.items() if isinstance(value, dict) else enumerate(value)
    for key, each in list(inner):
        yield value, key
        if isinstance(each, dict | list):
            yield from _places(each)


def _copy(value):
    if isinstance(value, dict):
        return {key: _copy(each) for key, each in value.items()}
    return [_copy(each) for each in value] if isinstance(value, list | tuple) else value


def changed(records, dice):
    records = _copy(records)
    for _ in range(1 + dice.below(4)):
        if not (places := list(_places(records))):
            break
        (holder, key), how = dice.pick(places), dice.below(6)
        if how == 0:
            del holder[key]
        elif how == 1:
            other, name = dice.pick(places)
            holder[key] = _copy(other[name])
        elif how == 2 and isinstance(old := holder[key], str | bytes):
            at, new = dice.below(len(old) + 1), dice.take(dice.below(24))
            new = new if isinstance(old, bytes) else new.decode(errors="surrogateescape")
            holder[key] = old[:at] + new + old[at + dice.below(8) :]
        else:
            holder[key] = _copy(dice.pick(ODD))
    return records


def _written(path, records, dice):
    data = b"".join(
        r if isinstance(r, bytes) else json.dumps(r, default=repr).encode() + b"\n" for r in records
    )
    if dice.below(4) == 3:
        at = dice.below(len(data) + 1)
        data = data[:at] + dice.take(dice.below(16)) + data[at + dice.below(40) :]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _rows(path, rows, dice):
    for each in path.parent.glob(f"{path.name}*"):
        each.unlink()
    with contextlib.closing(histories.connect(path)) as connection:
        for row, values in zip(rows, changed([row.values for row in rows], dice), strict=False):
            with contextlib.suppress(apsw.Error, TypeError, OverflowError, UnicodeError):
                histories.insert(connection, Row(row.table, values))  # If SQLite can hold it.


class Targets:
    def __init__(self, home):
        self.home, self.archive = home, Archive(str(home.path / "adapters"))

    def adapters(self, data):
        dice = Dice(data)
        source, name, records = dice.pick(HISTORIES)
        path = self.home.path / "inputs" / name
        if isinstance(records[0], Row):
            _rows(path, records, dice)
        else:
            _written(path, changed(records, dice), dice)
        job = Job(source, os.fsencode(path), "", 0, 0)
        self.archive.connection.execute("BEGIN")
        try:
            for parcel in parcels_of(job, Config(self.archive.folder)):
                writer.store(self.archive, parcel)
            for (time,) in self.archive.rows(
                "SELECT time FROM events UNION SELECT time FROM usage"
            ):
                assert time >= 0 and times.iso(time)
        finally:
            self.archive.connection.execute("ROLLBACK")

    def importers(self, data):
        dice, folder = Dice(data), self.home.path / "import"
        for each in (folder, self.home.data):
            shutil.rmtree(each, ignore_errors=True)
        files = dice.pick(IMPORTS)
        victim = dice.pick(list(files))
        for name, records in files.items():
            is_it = name == victim
            _written(
                folder / name,
                changed(records, dice) if is_it else records,
                dice if is_it else Dice(b""),
            )
        for words in (("import", folder), ("export",), ("sessions",)):
            assert self.home.cli(*words).code in ((0, 2) if words[0] == "import" else (0,))

    def escapes(self, data):
        dice = Dice(data)
        width, cut, data = dice.below(100), dice.below(256), data[2:]
        text = as_read(data, width)
        assert "\x1b" not in text and "\0" not in text
        outputs = []
        for parts in ([data], [data[:cut], data[cut:]]):
            screen = Screen.blank(width)
            outputs.append(
                ([mark for part in parts for mark in screen.feed(part)], screen.take_all())
            )
        assert outputs[0] == outputs[1]
        cleaned = clean(data.decode(errors="replace"))
        assert "\x1b" not in cleaned and clean(cleaned) == cleaned
        assert mask(cleaned, find_secrets(cleaned))[0].count("\n") == cleaned.count("\n")

    def times(self, data):
        text = data.decode(errors="replace")
        with contextlib.suppress(ValueError):
            first, last = times.typed(text, datetime(2026, 3, 1, tzinfo=UTC))
            assert first <= last
        for stamp in (text, int.from_bytes(data[:12], signed=True)):
            if (time := times.recorded(stamp)) is not None:
                assert times.recorded(times.iso(time)) == time // 1000 * 1000

    def queries(self, data):
        """Whatever the parsed query requires of the index, a text that matches must have."""
        query, _, sample = data.decode(errors="replace").partition("\n")
        for mode in ("auto", "words", "regex"):
            with contextlib.suppress(Refusal):
                for matcher in filters.matchers_for(filters.checked_query(query), mode):
                    for strings in matcher.required:
                        assert all(each.text for s in strings for each in fragments(s))
                    if matcher.mode == "regex" and _matches(query, sample):
                        folded = fold(sample)
                        assert any(all(s in folded for s in each) for each in matcher.required)


def _matches(pattern, text):
    options = re2.Options()
    options.log_errors = False
    return clean(pattern) == pattern and re2.compile(pattern, options).search(text) is not None


NAMES = ("adapters", "importers", "escapes", "times", "queries")
# Words that a fuzzer would take long to find.
SEEDS = {
    "escapes": [
        b"P\x05a\x1b[2K\rb\x1b]133;C\x07\x1b7\x1b[3;4Hc\x1b8\x1b[7m%\x1b[27m\x1b[2b\x1b[A\b\xe6\x97\xa5"
    ],
    "times": [b"2026-03-01T09:00:00.5+02:00", b"2026-W09-1", b"1.5h", b"yesterday"],
    "queries": [
        b'(?i)ab(c|de)+[x-z]\\d{2,3}\\Qa.b\\E "f g"\nabdex12a.b "f g"',
        b"foo?\\x41\\b|\\pL\nfoA",
    ],
}
