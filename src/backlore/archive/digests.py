"""Totals and lists that cut across sessions. Like all that leaves the archive, they are masked."""

from typing import Any

import msgspec

from backlore.archive import ids
from backlore.archive.database import Archive
from backlore.archive.entries import CODES
from backlore.archive.reader import Reader, Row
from backlore.archive.schema import MODEL
from backlore.archive.selection import Selection, family_of, listed
from backlore.text.clean import clean
from backlore.text.times import iso

Item = dict[str, Any]
GROUPS = {
    "model": MODEL,
    "project": "s.project",
    "day": "date(e.time / 1000, 'unixepoch')",
    "source": "s.source",
    "session": "s.name",
}
_TOKENS = ("input", "output", "cache_read", "cache_write")


def places(archive: Archive, reader: Reader, most: int) -> dict[str, list[Item]]:
    """The sources and the projects, most recently active first."""
    found = {}
    for name, limit in (("source", -1), ("project", most)):
        rows = archive.rows(
            f"""SELECT {name}, total(parent IS NULL), total(events), max(ended),
                json_group_array(DISTINCT branch ORDER BY ended DESC) FILTER (WHERE branch NOTNULL)
            FROM sessions WHERE started NOTNULL AND {name} NOTNULL
            AND id NOT IN {listed(reader.hidden)} GROUP BY 1 ORDER BY 4 DESC LIMIT ?""",
            limit,
        )
        found[f"{name}s"] = [
            {name: reader.safe(place), "session_count": int(sessions), "event_count": int(events)}
            | {"ended": iso(ended)}
            | {"branches": [reader.safe(each) for each in msgspec.json.decode(branches)[:5]]}
            for place, sessions, events, ended, branches in rows
        ]
    return found


def usage(
    archive: Archive, reader: Reader, chosen: Selection, groups: list[str], most: int
) -> list[Item]:
    """By day, in order of time; otherwise the largest first."""
    keys = ", ".join(GROUPS[name] for name in groups)
    sums = ", ".join(f"total({name})" for name in _TOKENS)
    order = f"{GROUPS['day']} DESC, " * ("day" in groups) + f"total({' + '.join(_TOKENS)}) DESC"
    rows = _select(
        archive, reader, chosen, f"{keys}, count(*), {sums} FROM usage",
        f"GROUP BY {keys} ORDER BY {order} LIMIT {most:d}",
    )  # fmt: skip
    return [
        dict(zip(groups, map(reader.safe, row), strict=False))
        | dict(zip(("responses", *_TOKENS), map(int, row[len(groups) :]), strict=True))
        | {"total": int(sum(row[-len(_TOKENS) :]))}
        for row in rows
    ]


def workflows(archive: Archive, reader: Reader, chosen: Selection, most: int) -> list[Item]:
    columns = "s.name, run, e.name, status, time, duration_ms, tokens, agents FROM workflows"
    runs = []
    for *names, time, took, tokens, agents in _select(
        archive, reader, chosen, columns, f"ORDER BY time DESC LIMIT {most:d}"
    ):
        source, _, native = names[0].partition(":")
        result = reader.event(ids.shown(ids.uid_of(source, f"{native}:workflow:{names[1]}:result")))
        text = result and reader.text(result)
        runs.append(
            dict(zip(("session", "run", "name", "status"), map(reader.safe, names), strict=True))
            | {"time": iso(time), "duration_ms": took, "tokens": tokens}
            | {"agents": agents_of(reader, source, agents)}
            | {"result": text.show(0, text.length()) if text else None}
        )
    return runs


def agents_of(reader: Reader, source: str, stored: str) -> list[Item]:
    agents: list[Item] = msgspec.json.decode(stored)
    for agent in agents:
        agent["session"] = f"{source}:{agent['session']}"
        agent |= {k: reader.safe(clean(v)) for k, v in agent.items() if isinstance(v, str)}
    return agents


def call_of(archive: Archive, reader: Reader, result: Row) -> Row | None:
    uid = archive.value(
        f"""SELECT c.uid FROM events r JOIN events c ON c.call = r.call
        AND c.kind = {CODES["tool_call"]} WHERE r.id = ?
        ORDER BY c.session != r.session, c.time > r.time, abs(c.time - r.time) LIMIT 1""",
        result.id,
    )
    return None if uid is None else reader.event(ids.shown(uid))


def _select(archive: Archive, reader: Reader, chosen: Selection, head: str, tail: str) -> list[Any]:
    """`head` ends with a table that has `session` and `time`."""
    where = reader.where(chosen)
    tests = [
        where.sessions,
        f"e.time BETWEEN {chosen.since or 0:d} AND {chosen.until or 1 << 62:d}",
    ]
    if chosen.session is not None:
        tests.append(f"s.id IN {listed(family_of(archive, [chosen.session]))}")
    sql = f"SELECT {head} e JOIN sessions s ON s.id = e.session WHERE {' AND '.join(tests)} {tail}"
    return archive.connection.execute(sql, where.values).fetchall()
